"""Read a scenario file into plain objects and steps for an API server.

It shares no code with the engine's loader, so that a misreading there cannot hide in a recording.
"""

import copy
import gzip
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

Json = dict[str, Any]

DEFAULT_NODE: Json = {
    "apiVersion": "v1",
    "kind": "Node",
    "status": {
        "capacity": {"cpu": "4", "memory": "32Gi", "pods": "110"},
        "conditions": [{"type": "Ready", "status": "True"}],
    },
}


@dataclass
class Scenario:
    objects: list[Json] = field(default_factory=list)
    config: Json = field(default_factory=dict)
    steps: dict[int, list[Json]] = field(default_factory=dict)
    until: int = 2

    def kinds(self) -> set[str]:
        return {obj["kind"] for obj in self._made()}

    def has_ephemeral_volumes(self) -> bool:
        pods = [obj for obj in self._made() if obj["kind"] == "Pod"]
        return any("ephemeral" in each for pod in pods for each in pod["spec"].get("volumes", []))

    def _made(self) -> list[Json]:
        created = [s["create"] for steps in self.steps.values() for s in steps if "create" in s]
        return self.objects + created


def load(path: Path) -> Scenario:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return from_documents(yaml.load_all(data, yaml.CSafeLoader))


def from_documents(documents: Iterable[Json]) -> Scenario:
    scenario = Scenario()
    for doc in filter(None, documents):
        if doc["kind"] == "KubeSchedulerConfiguration":
            scenario.config = doc
        elif doc["kind"] == "Scenario":
            _read_spec(doc["spec"], scenario)
        elif doc["kind"].endswith("List"):
            implied = {"kind": doc["kind"].removesuffix("List"), "apiVersion": doc["apiVersion"]}
            scenario.objects += [implied | item for item in doc["items"]]
        else:
            scenario.objects.append(doc)
    return scenario


def reference(obj: Json) -> Json:
    """What names an object to the client: its kind beside its metadata."""
    return {**obj["metadata"], "kind": obj["kind"]}


def merge(base: Json, patch: Json) -> Json:
    merged = copy.deepcopy(base)
    for key, value in patch.items():
        both_maps = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if both_maps else value
    return merged


def _read_spec(spec: Json, scenario: Scenario) -> None:
    for group in spec.get("nodeGroups", []):
        scenario.objects += _nodes(group)
    for step in spec.get("steps", []):
        scenario.steps.setdefault(_seconds(step.get("at", "0s")), []).extend(_copies(step))
    last_step = max(scenario.steps, default=0)
    scenario.until = _seconds(spec["until"]) if "until" in spec else last_step + 2


def _nodes(group: Json) -> list[Json]:
    return [_node(group, index) for index in range(group["count"])]


def _node(group: Json, index: int) -> Json:
    name = f"{group['name']}-{index}"
    labels = {key: vs[index % len(vs)] for key, vs in group.get("cycleLabels", {}).items()}
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name, **labels}}
    return merge(merge(DEFAULT_NODE, group.get("template", {})), {"metadata": metadata})


def _copies(step: Json) -> list[Json]:
    if "addNodes" in step:
        return [{"create": node} for node in _nodes(step["addNodes"])]
    if "arrivals" in step:
        raise ValueError("arrivals cannot be recorded")
    if "count" not in step:
        return [step]
    name = step["create"]["metadata"]["name"]
    return [
        {"create": merge(step["create"], {"metadata": {"name": f"{name}-{i}"}})}
        for i in range(step["count"])
    ]


def _seconds(duration: str) -> int:
    match = re.fullmatch(r"(?:(\d+)m)?(?:(\d+)s)?", duration)
    if not match:
        raise ValueError(f"a recorded scenario uses whole seconds, not {duration!r}")
    return 60 * int(match[1] or 0) + int(match[2] or 0)
