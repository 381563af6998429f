"""The JSON Schema of a scenario file, for editors. It is made from the types that read the file."""

from typing import Any

import msgspec

from core.engine.kube.meta import Json
from core.engine.kube.quantity import Quantity
from core.engine.scenario.config import ConfigDocument
from core.engine.scenario.documents import CONFIGURATION, SCENARIO
from core.engine.scenario.duration import Duration
from core.engine.scenario.script import ScenarioDocument

_DURATION = {"type": "string", "pattern": r"^(0|([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+)$"}


def scenario_schema() -> Json:
    """Applies to each document of a file. Kubernetes objects pass: they have schemas of their own."""
    references, definitions = msgspec.json.schema_components(
        [ScenarioDocument, ConfigDocument], schema_hook=_custom
    )
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "schedviz scenario",
        "type": "object",
        "properties": {"apiVersion": {"type": "string"}, "kind": {"type": "string"}},
        "required": ["kind"],
        "allOf": [
            {"if": {"properties": {"kind": {"const": kind}}}, "then": reference}
            for kind, reference in zip((SCENARIO, CONFIGURATION), references, strict=True)
        ],
        "$defs": definitions,
    }


def _custom(kind: Any) -> Json:
    if kind is Duration:
        return {"anyOf": [_DURATION, {"const": 0}], "description": "Such as 500ms, 30s or 1m30s."}
    return {"type": ["string", "number"] if kind is Quantity else "string"}
