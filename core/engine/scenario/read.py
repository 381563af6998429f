"""Named bytes into scrubbed documents and a report."""

from collections.abc import Iterable
from typing import Any

from core.engine.errors import InputError
from core.engine.kube.kinds import KINDS
from core.engine.scenario.documents import CONFIGURATION, SCENARIO, Document, InputReport, Inputs
from core.engine.scenario.formats.yaml_values import YamlReader
from core.engine.scenario.limits import Limits


def read_blobs(blobs: Iterable[tuple[str, bytes]]) -> Inputs:
    documents = []
    for name, data in blobs:
        for value, line in YamlReader(name, Limits.from_environment()).documents(data):
            for body in value.get("items", [value]) if value else ():
                kind = body.setdefault("kind", value["kind"].removesuffix("List"))
                if kind in KINDS or kind in (SCENARIO, CONFIGURATION):
                    documents.append(Document(_clean(body), name, line))
    if not documents:
        raise InputError("the input is empty")
    return Inputs(documents, InputReport())


def _clean(value: Any) -> Any:
    if isinstance(value, list):
        return [_clean(each) for each in value]
    if not isinstance(value, dict):
        return value
    value = {k: v if k == "merge" else _clean(v) for k, v in value.items() if v is not None}
    if "metadata" in value and value.get("kind") in KINDS and KINDS[value["kind"]].namespaced:
        value["metadata"].setdefault("namespace", "default")
    return value
