"""The objects besides pods, as they are at the cursor."""

from collections.abc import Collection

from django.db.models import Max

from core.engine.kube.meta import Labels
from core.engine.trace.records import ObjectVersion
from core.views.cursor import Cursor


def latest_seqs(cursor: Cursor, kinds: Collection[str]) -> dict[tuple[str, str, str], int]:
    """The latest version of each, deleted ones included, by kind, namespace and name."""
    versions = cursor.run.objectversions.filter(seq__lte=cursor.seq, kind__in=kinds)
    rows = versions.values_list("kind", "namespace", "name").annotate(latest=Max("seq"))
    return {(kind, namespace, name): seq for kind, namespace, name, seq in rows}


def labels_of(version: ObjectVersion) -> Labels:
    return version.body["metadata"].get("labels") or {}
