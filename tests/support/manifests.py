"""Small scenarios for tests, and ways to read their runs."""

import json

from core.engine.scenario.load import load_text
from core.engine.scheduler.extenders.policy import ANY_ADDRESS
from core.engine.scheduler.options import RunOptions
from core.engine.simulation.run import Simulation
from core.engine.trace.records import Attempt, AttemptEnd
from schedviz import sdk


def manifest(kind, name, api_version="v1", metadata=None, **fields):
    metadata = {"name": name, **(metadata or {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def node(name, cpu="4", **labels):
    capacity = {"cpu": cpu, "memory": "32Gi", "pods": "110"}
    return manifest("Node", name, metadata={"labels": labels}, status={"capacity": capacity})


def pod(name, cpu="1", labels=None, limits=None, **spec):
    resources = {"requests": {"cpu": str(cpu)}, "limits": limits or {}}
    spec = {"containers": [{"name": "main", "image": "app", "resources": resources}], **spec}
    return manifest("Pod", name, metadata={"labels": labels or {}}, spec=spec)


def priority_class(name, value):
    return manifest("PriorityClass", name, "scheduling.k8s.io/v1", value=value)


def create(at, document, **more):
    return {"at": at, "create": document, **more}


def text_of(*objects, config=None, **spec):
    documents = [*objects, manifest("Scenario", "test", "schedviz/v1", spec=spec)]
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
