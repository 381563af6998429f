"""What the API server refuses, in the fields that bear on scheduling."""

from core.engine.kube.convert import convert
from core.engine.kube.kinds import KINDS
from core.engine.kube.meta import Json


def validate(document: Json) -> None:
    convert(document, KINDS[document["kind"]].model)
