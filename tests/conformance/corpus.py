"""Recorded cases: `NAME.yaml` with `NAME.json`, as files or packed in an archive."""

import io
import json
import tarfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tests.conformance.scenario import Json

CASES = Path(__file__).parent / "cases"
ARCHIVE = CASES / "generated.tar.xz"


class Case(NamedTuple):
    name: str  # family/name
    scenario: bytes
    recording: Json


def find(path: Path = CASES) -> list[Case]:
    """The cases in a folder and in the archives under it, or the one case of a scenario file."""
    if path.is_file():
        return _paired(_read([path, path.with_suffix(".json")]))
    files = _read(list(path.rglob("*")))
    for archive in path.rglob("*.tar.xz"):
        files |= _unpack(archive)
    return _paired(files)


def pack(folder: Path) -> int:
    """Add a folder's recorded cases to the archive. The same cases give the same bytes."""
    found = _read(list(folder.rglob("*")))
    files = _unpack(ARCHIVE) if ARCHIVE.exists() else {}
    for case in _paired(found):
        files |= {name: found[name] for name in (f"{case.name}.yaml", f"{case.name}.json")}
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for name, data in sorted(files.items()):
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return len(files) // 2


def dumps(recording: Json) -> str:
    """One row a line, so that a recording reads and diffs well."""
    *head, (name, rows) = recording.items()
    lines = ",\n".join(f"  {json.dumps(row)}" for row in rows)
    return f'{json.dumps(dict(head))[:-1]}, "{name}": [\n{lines}\n]}}\n'


def _read(paths: list[Path]) -> dict[str, bytes]:
    return {
        f"{path.resolve().parent.name}/{path.name}": path.read_bytes()
        for path in paths
        if path.suffix in (".yaml", ".json") and path.exists()
    }


def _unpack(path: Path) -> dict[str, bytes]:
    with tarfile.open(path) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def _paired(files: Mapping[str, bytes]) -> list[Case]:
    names = sorted({str(PurePosixPath(name).with_suffix("")) for name in files})
    return [
        Case(name, files[f"{name}.yaml"], json.loads(files[f"{name}.json"]))
        for name in names
        if f"{name}.yaml" in files and f"{name}.json" in files
    ]
