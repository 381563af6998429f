"""Small scenarios for tests, and ways to read their runs."""

import json

from core.engine.scenario.load import load_text
from core.engine.scheduler.extenders.policy import ANY_ADDRESS
from core.engine.scheduler.options import RunOptions
from core.engine.simulation.run import Simulation
from core.engine.trace.records import Attempt, AttemptEnd
from schedviz import sdk


def node(name, cpu="4", **labels):
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "status": {"capacity": {"cpu": cpu, "memory": "32Gi", "pods": "110"}},
    }


def pod(name, cpu="1", labels=None, limits=None, **spec):
    resources = {"requests": {"cpu": cpu}, "limits": limits or {}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": labels or {}},
        "spec": {"containers": [{"name": "main", "image": "app", "resources": resources}], **spec},
    }


def priority_class(name, value):
    head = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    return {**head, "metadata": {"name": name}, "value": value}


def create(at, manifest):
    return {"at": at, "create": manifest}


def text_of(*objects, config=None, **spec):
    head = {"apiVersion": "schedviz/v1", "kind": "Scenario", "metadata": {"name": "test"}}
    documents = [*objects, {**head, "spec": spec}]
    if config is not None:
        version = "kubescheduler.config.k8s.io/v1"
        documents.append({"apiVersion": version, "kind": "KubeSchedulerConfiguration", **config})
    return "\n---\n".join(map(json.dumps, documents))


def play(*objects, python=(), cache=True, **scenario):
    return sdk.run(text=text_of(*objects, **scenario), plugins=python, cache=cache)


def trace_of(*objects, policy=ANY_ADDRESS, **scenario):
    loaded = load_text(text_of(*objects, **scenario), "test.yaml")
    simulation = Simulation(loaded, RunOptions(extender_policy=policy))
    return [record for batch in simulation.batches() for record in batch]


def calls_in(records):
    attempts = [record for record in records if isinstance(record, Attempt | AttemptEnd)]
    return [call for attempt in attempts for call in attempt.calls]


def timeline(run, name="web"):
    return [(attempt.at, attempt.result) for attempt in run.pod(name).attempts]
