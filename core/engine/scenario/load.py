"""Files in, a validated Scenario out."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from core.engine.scenario.build import build_scenario
from core.engine.scenario.documents import Document, Inputs
from core.engine.scenario.model import Scenario
from core.engine.scenario.read import read_blobs


def load_paths(paths: Sequence[Path | str]) -> Scenario:
    blobs = [(str(p), sys.stdin.buffer.read() if p == "-" else Path(p).read_bytes()) for p in paths]
    return load_blobs(blobs)


def load_text(text: str, name: str = "scenario.yaml") -> Scenario:
    return load_blobs([(name, text.encode())])


def load_blobs(blobs: Iterable[tuple[str, bytes]]) -> Scenario:
    return load_upload(blobs)[1]


def load_upload(
    blobs: Iterable[tuple[str, bytes]], cluster: Sequence[Document] = ()
) -> tuple[Inputs, Scenario]:
    inputs = read_blobs(blobs)
    return inputs, build_scenario([*cluster, *inputs.documents], inputs.report)
