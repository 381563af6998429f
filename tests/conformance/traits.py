"""Random nodes, pods and configurations for generate.py. `on` names the features in play."""

from random import Random

from tests.conformance.extender import PORT
from tests.conformance.scenario import Json

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
GPU = "example.com/gpu"
APPS = ["web", "db", "cache"]
IMAGES = {"web:1": 480_000_000, "db:latest": 1_300_000_000, "cache:2": 90_000_000}


def manifest(api_version: str, kind: str, name: str, **body: object) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **body}


def some(rng: Random, chance: float, **fields: object) -> Json:
    return {key: value for key, value in fields.items() if rng.random() < chance}


def cluster_objects(rng: Random, on: set[str]) -> list[Json]:
    objects = []
    if on & {"podaffinity", "spread"}:
        objects.append(manifest("v1", "Namespace", "team"))
        objects[-1]["metadata"]["labels"] = {"tier": "gold"}
    if "spread" in on:
        spec = {"selector": {"app": "web"}, "clusterIP": "None"}
        objects.append(manifest("v1", "Service", "web", spec=spec))
    if "resources" in on:
        overhead = {"podFixed": {"cpu": "250m", "memory": "120Mi"}}
        objects.append(manifest("node.k8s.io/v1", "RuntimeClass", "vm", handler="vm"))
        objects[-1]["overhead"] = overhead
    if "preemption" in on:
        for level in range(6):
            for suffix, policy in (("", "PreemptLowerPriority"), ("-polite", "Never")):
                body = {"value": level * 100, "preemptionPolicy": policy}
                name = f"p{level}{suffix}"
                objects.append(manifest("scheduling.k8s.io/v1", "PriorityClass", name, **body))
        for app in rng.sample(APPS, rng.randint(0, 2)):
            spec = {"minAvailable": "100%", "selector": {"matchLabels": {"app": app}}}
            body = {"spec": spec, "status": {"disruptionsAllowed": 0}}
            objects.append(manifest("policy/v1", "PodDisruptionBudget", app, **body))
    return objects


def node(rng: Random, on: set[str], name: str, initial: bool) -> Json:
    room = {"cpu": f"{rng.randint(25, 70)}00m", "memory": f"{rng.randint(5000, 16000)}Mi"}
    room["pods"] = str(rng.choice([4, 110, 110, 110]))
    labels = {HOST: name, "cores": str(rng.choice([2, 8, 32]))}
    labels |= {ZONE: rng.choice("abc")} if rng.random() < 0.9 else {}
    labels |= some(rng, 0.7, disk=rng.choice(["ssd", "hdd"]))
    spec: Json = {}
    status: Json = {"allocatable": room}
    if "resources" in on:
        room["ephemeral-storage"] = f"{rng.randint(10, 60)}G"
        room |= {GPU: str(rng.randint(1, 4))} if rng.random() < 0.5 else {}
    if "taints" in on:
        spec = some(rng, 0.6, taints=taints(rng)) | some(rng, 0.2, unschedulable=True)
    if "images" in on and initial:
        cached = rng.sample(sorted(IMAGES), rng.randint(0, 3))
        status["images"] = [{"names": [image], "sizeBytes": IMAGES[image]} for image in cached]
    metadata = {"name": name, "labels": labels}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": metadata,
        "spec": spec,
        "status": status,
    }


def taints(rng: Random) -> list[Json]:
    effects = ["NoSchedule", "NoSchedule", "PreferNoSchedule"]
    return [
        {"key": key, "value": rng.choice(["one", "two"]), "effect": rng.choice(effects)}
        for key in rng.sample(["gpu", "spot", "team"], rng.randint(1, 2))
    ]


def toleration(rng: Random) -> Json:
    key = rng.choice(["gpu", "spot", "team", "node.kubernetes.io/unschedulable"])
    match = rng.choice([{"operator": "Exists"}, {"value": rng.choice(["one", "two"])}])
    return {"key": key, **match, **some(rng, 0.4, effect="NoSchedule")}


def pod(rng: Random, on: set[str], name: str, running: bool) -> Json:
    app = rng.choice(APPS)
    metadata: Json = {"name": name, "labels": {"app": app, "rev": rng.choice(["r1", "r2"])}}
    heavy = not running and rng.random() < (0.8 if on & {"preemption", "resources"} else 0.3)
    big = 45 if heavy else 20 if "preemption" in on else 11
    spec: Json = {"containers": [container(rng, "main", rng.choice(sorted(IMAGES)), big)]}
    if on & {"podaffinity", "spread"}:
        metadata |= some(rng, 0.2, namespace="team")
    if "preemption" in on:
        spec["terminationGracePeriodSeconds"] = rng.choice([1, 2, 60, 60])
    if "resources" in on:
        vary_resources(rng, spec)
    if "ports" in on and rng.random() < 0.7:
        port = {"containerPort": 80, "hostPort": rng.choice([80, 80, 443])}
        address = rng.choice(["0.0.0.0", "127.0.0.1", "127.0.0.2"])
        spec["containers"][0]["ports"] = [port | some(rng, 0.2, protocol="UDP", hostIP=address)]
    if "podaffinity" in on and rng.random() < (0.3 if running else 0.85):
        spec["affinity"] = pod_affinity(rng)
    if not running:
        constrain(rng, on, spec, app)
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def container(rng: Random, name: str, image: str, big: int) -> Json:
    cpu, memory = rng.randint(big * 20, big * 100), rng.randint(100, big * 170)
    resources = {"requests": {"cpu": f"{cpu}m", "memory": f"{memory}Mi"}}
    return {"name": name, "image": image.removesuffix(":latest"), "resources": resources}


def resizable(pod: Json) -> bool:
    resources = pod["spec"]["containers"][0]["resources"]
    return resources.keys() == {"requests"} and "resources" not in pod["spec"]


def vary_resources(rng: Random, spec: Json) -> None:
    resources = spec["containers"][0]["resources"]
    match rng.randrange(10):
        case 0:
            resources["limits"] = resources.pop("requests")
        case 1:
            resources.clear()
        case 2:
            resources["requests"] = {"cpu": rng.choice([0.5, 1, "1.25"]), "memory": "1.5e9"}
        case 3 | 4:
            resources["limits"] = {GPU: rng.randint(1, 2)}
        case 5:
            resources["requests"]["ephemeral-storage"] = f"{rng.randint(5, 40)}Gi"
        case 6:
            spec["resources"] = {"requests": {"cpu": f"{rng.randint(46, 60)}00m", "memory": "8Gi"}}
            return
    spec["containers"] += [container(rng, "extra", "web:1", 5)] * (rng.random() < 0.3)
    spec |= some(rng, 0.2, runtimeClassName="vm")
    if rng.random() < 0.4:
        spec["initContainers"] = [
            container(rng, f"init-{i}", "web:1", 14) | some(rng, 0.5, restartPolicy="Always")
            for i in range(rng.randint(1, 3))
        ]


def constrain(rng: Random, on: set[str], spec: Json, app: str) -> None:
    if "taints" in on:
        spec |= some(rng, 0.6, tolerations=[toleration(rng) for _ in range(rng.randint(1, 2))])
    if "gates" in on:
        gates = [{"name": name} for name in ["quota", "review"][: rng.randint(1, 2)]]
        spec |= some(rng, 0.25, schedulingGates=gates)
    if "nodeaffinity" in on and rng.random() < (0.4 if "spread" in on else 0.9):
        spec |= some(rng, 0.3, nodeSelector={"disk": rng.choice(["ssd", "hdd"])})
        spec.setdefault("affinity", {})["nodeAffinity"] = node_affinity(rng)
    if "spread" in on and rng.random() < (0.4 if "config" in on else 0.75):
        keys = rng.sample([HOST, ZONE, "disk"], rng.randint(1, 2))
        spec["topologySpreadConstraints"] = [spread(rng, key, app) for key in keys]
    if "config" in on:
        spec |= some(rng, 0.4, schedulerName="second")


def node_term(rng: Random) -> Json:
    if rng.random() < 0.12:
        name = {"key": "metadata.name", "operator": "In", "values": [f"n{rng.randint(0, 6)}"]}
        return {"matchFields": [name]}
    expressions = [
        {"key": ZONE, "operator": rng.choice(["In", "NotIn"]), "values": rng.sample("abc", 2)},
        {"key": "disk", "operator": rng.choice(["Exists", "DoesNotExist"])},
        {"key": "disk", "operator": "NotIn", "values": ["hdd"]},
        {"key": "cores", "operator": rng.choice(["Gt", "Lt"]), "values": ["8"]},
    ]
    return {"matchExpressions": rng.sample(expressions, rng.randint(1, 2))}


def node_affinity(rng: Random) -> Json:
    required = {"nodeSelectorTerms": [node_term(rng) for _ in range(rng.randint(1, 2))]}
    preferred = [{"weight": rng.randint(1, 100), "preference": node_term(rng)} for _ in range(3)]
    return some(
        rng,
        0.65,
        requiredDuringSchedulingIgnoredDuringExecution=required,
        preferredDuringSchedulingIgnoredDuringExecution=preferred,
    )


def pod_term(rng: Random) -> Json:
    either = {"key": "app", "operator": rng.choice(["In", "NotIn"]), "values": rng.sample(APPS, 2)}
    one = {"matchLabels": {"app": rng.choice(APPS)}}
    scope = rng.choice([{}, {"matchLabels": {"tier": "gold"}}])
    return {
        "topologyKey": rng.choice([HOST, HOST, ZONE]),
        "labelSelector": rng.choice([one, one, {"matchExpressions": [either]}]),
        **some(rng, 0.15, namespaces=["team"], namespaceSelector=scope),
        **some(rng, 0.2, **{rng.choice(["matchLabelKeys", "mismatchLabelKeys"]): ["rev"]}),
    }


def pod_affinity(rng: Random) -> Json:
    def rules() -> Json:
        preferred = [{"weight": rng.randint(1, 100), "podAffinityTerm": pod_term(rng)}]
        return some(
            rng,
            0.6,
            requiredDuringSchedulingIgnoredDuringExecution=[pod_term(rng)],
            preferredDuringSchedulingIgnoredDuringExecution=preferred,
        )

    return some(rng, 0.65, podAffinity=rules(), podAntiAffinity=rules())


def spread(rng: Random, key: str, app: str) -> Json:
    hard = rng.random() < 0.6
    return {
        "maxSkew": rng.choice([1, 1, 2]),
        "topologyKey": key,
        "whenUnsatisfiable": "DoNotSchedule" if hard else "ScheduleAnyway",
        "labelSelector": {"matchLabels": {"app": rng.choice([app, app, *APPS])}},
        **some(rng, 0.2, nodeAffinityPolicy="Ignore", nodeTaintsPolicy="Honor"),
        **some(rng, 0.2, matchLabelKeys=["rev"]),
        **some(rng, 0.25 if hard else 0, minDomains=rng.randint(2, 5)),
    }


def configuration(rng: Random, on: set[str]) -> list[Json]:
    config: Json = {}
    if "config" in on:
        config["profiles"] = [profile(rng, name) for name in ("default-scheduler", "second")]
        config |= some(rng, 0.3, podInitialBackoffSeconds=2, podMaxBackoffSeconds=4)
    if "extenders" in on:
        config["extenders"] = [extender(rng, on) for _ in range(rng.randint(1, 2))]
        if all("managedResources" in entry for entry in config["extenders"][:2]):
            config["extenders"][1:] = []  # Two may not manage the same resource.
    head = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    return [head | config] if config else []


def profile(rng: Random, name: str) -> Json:
    weighted = [{"name": r, "weight": rng.randint(1, 5)} for r in ("cpu", "memory", GPU)]
    kind = rng.choice(["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"])
    strategy: Json = {"type": kind, **some(rng, 0.6, resources=weighted)}
    if kind == "RequestedToCapacityRatio":
        shape = [{"utilization": u, "score": rng.randint(0, 10)} for u in (0, 45, 100)]
        strategy["requestedToCapacityRatio"] = {"shape": shape}
    default = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
    args = {"NodeResourcesFit": {"scoringStrategy": strategy}} | some(
        rng,
        0.3,
        NodeResourcesBalancedAllocation={"resources": [r | {"weight": 1} for r in weighted]},
        NodeAffinity={"addedAffinity": node_affinity(rng)},
        PodTopologySpread={"defaultingType": "List", "defaultConstraints": [default]},
    )
    args["NodeResourcesFit"] |= some(rng, 0.15, ignoredResourceGroups=["example.com"])
    heavier, off = rng.sample(["NodeResourcesFit", "NodeAffinity", "PodTopologySpread"], 2)
    change = {"enabled": [{"name": heavier, "weight": rng.randint(2, 9)}]}
    change |= some(rng, 0.4, disabled=[{"name": off}])
    return {
        "schedulerName": name,
        "plugins": {rng.choice(["score", "multiPoint"]): change},
        "pluginConfig": [{"name": plugin, "args": values} for plugin, values in args.items()],
    }


def extender(rng: Random, on: set[str]) -> Json:
    verb = rng.choice(["filter"] * 6 + ["broken", "refuse"])
    return {
        "urlPrefix": f"http://127.0.0.1:{PORT}",
        "filterVerb": verb,
        "weight": rng.randint(1, 3),
        **some(rng, 0.7, prioritizeVerb="prioritize"),
        **some(rng, 0.8 if "preemption" in on else 0, preemptVerb="preempt"),
        **some(rng, 0.5, nodeCacheCapable=True),
        **some(rng, 0.2 if verb == "filter" else 0.7, ignorable=True),
        **some(rng, 0.1, managedResources=[{"name": GPU}]),
    }
