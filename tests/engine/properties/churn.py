"""Seeded random scenarios: crowded nodes, workloads, priorities and a restless operator."""

import json
from random import Random

from core.engine.scenario.load import load_text
from tests.conformance import traits

FEATURES = {"resources", "taints", "nodeaffinity", "ports", "podaffinity", "spread", "preemption"}
KINDS = ["Deployment", "Deployment", "StatefulSet", "DaemonSet", "Job", "ReplicaSet"]


class Churn:
    def __init__(self, seed):
        self.rng = Random(seed)
        self.seed = seed
        self.on = {"preemption", *self.rng.sample(sorted(FEATURES), 3)}
        self.serial = 0
        self.nodes = [traits.node(self.rng, self.on, f"n{i}", initial=True) for i in range(6)]
        self.workloads = [self.workload(kind) for kind in self.rng.sample(KINDS, 4)]

    def documents(self):
        rng, at_ms, steps = self.rng, 0, []
        for _ in range(30):
            at_ms += rng.choice([0, 20, 500, 1000, 7000, 40_000])
            steps.append({"at": f"{at_ms}ms", **self.step()})
        latency = traits.some(rng, 0.4, scheduling="15ms", binding="700ms", startUp="3s")
        spec = {"seed": self.seed, "latency": latency, "jobRunTime": "20s", "steps": steps}
        scenario = traits.manifest("schedviz/v1", "Scenario", f"churn-{self.seed}", spec=spec)
        return [*traits.cluster_objects(rng, self.on), *self.nodes, *self.workloads, scenario]

    def pod(self):
        self.serial += 1
        pod = traits.pod(self.rng, self.on, f"pod-{self.serial}", running=self.rng.random() < 0.6)
        pod["spec"]["priorityClassName"] = f"p{self.rng.randint(0, 5)}"
        return pod

    def workload(self, kind):
        pod = self.pod()
        name = f"{kind.lower()}-{self.serial}"
        labels = pod["metadata"]["labels"] | {"owner": name}
        spec = {"template": {"metadata": {"labels": labels}, "spec": pod["spec"]}}
        if kind == "Job":
            pod["spec"]["restartPolicy"] = "Never"
            spec |= {"parallelism": 2, "completions": 5}
        else:
            spec["selector"] = {"matchLabels": {"owner": name}}
            spec |= {} if kind == "DaemonSet" else {"replicas": self.rng.randint(1, 5)}
        return traits.manifest("batch/v1" if kind == "Job" else "apps/v1", kind, name, spec=spec)

    def step(self):
        rng = self.rng
        self.serial += 1
        node = {"name": rng.choice(self.nodes)["metadata"]["name"]}
        app = {"matchLabels": {"app": rng.choice(traits.APPS)}}
        arrivals = {"perSecond": 0.5, "lifetime": "30s", "random": True}
        taints = [{"key": "out", "effect": rng.choice(["NoSchedule", "NoExecute"])}]
        choices = [
            {"create": self.pod()},
            {"create": self.pod()},
            {"create": self.pod(), "count": 4, "arrivals": arrivals},
            {"delete": {"kind": "Pod", "selector": app}},
            {"addNodes": {"name": f"g{self.serial}", "count": 1}},
            {"delete": {"kind": "Node", "selector": {"matchLabels": {"added": "true"}}}},
            {"patch": {"kind": "Node", **node, "merge": {"spec": {"taints": taints}}}},
            {"patch": {"kind": "Node", **node, "merge": {"spec": {"taints": None}}}},
            {rng.choice(["cordon", "drain", "fail"]): node},
            {rng.choice(["uncordon", "recover"]): {"selector": {}}},
        ]
        choices[4]["addNodes"]["cycleLabels"] = {"added": ["true"]}
        workload = rng.choice(self.workloads)
        target = {"kind": workload["kind"], "name": workload["metadata"]["name"]}
        if workload["kind"] != "DaemonSet":
            choices += [{"scale": {**target, "replicas": rng.randint(0, 8)}}] * 2
        if workload["kind"] not in ("Job", "ReplicaSet"):
            choices += [{"rollout": target}] * 2
        return rng.choice(choices)


def scenario_of(seed):
    return load_text("\n---\n".join(map(json.dumps, Churn(seed).documents())), "churn.yaml")
