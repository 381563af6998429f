"""Small manifests, and a short way to load them."""

import json

import pytest

from core.engine.errors import InputError
from core.engine.scenario.load import load_text, load_upload
from tests.support.manifests import manifest

SECRET = "canary-value"


def container(name="main", **fields):
    return {"name": name, "image": "web", **fields}


def pod(name="web", metadata=None, status=None, **spec):
    made = manifest("Pod", name, metadata=metadata, spec={"containers": [container()], **spec})
    return made | {"status": status} if status else made


def node(name="n1", metadata=None, **fields):
    status = {"capacity": {"cpu": "4", "memory": "8Gi", "pods": "110"}, **fields.pop("status", {})}
    return manifest("Node", name, metadata=metadata, status=status, **fields)


def deployment(name="web", replicas=1, **pod_spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(**pod_spec)["spec"]}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return manifest("Deployment", name, "apps/v1", spec=spec)


def scenario(*steps, **spec):
    return manifest("Scenario", "test", "schedviz/v1", spec={"steps": list(steps), **spec})


def dumped(obj):
    metadata = obj["metadata"]
    return {**obj, "metadata": {**metadata, "uid": f"uid-{metadata['name']}"}}


def as_json(*documents):
    return "\n".join(json.dumps(each, indent=2) for each in documents)


def load(*documents):
    return load_text(as_json(*documents), "in.json")


def load_blobs(blobs):
    return load_upload(blobs)[1]


def refusal(*documents):
    with pytest.raises(InputError) as raised:
        load(*documents)
    return raised.value


def titles(loaded, kind=None):
    chosen = (each for each in loaded.objects if each.kind != "Namespace")
    return [each.title for each in chosen if kind in (None, each.kind)]


def only(loaded, kind):
    [found] = [each for each in loaded.objects if each.kind == kind]
    return found


def notes(loaded):
    return "\n".join(note.message for note in loaded.notes)
