"""JSON merge patches (RFC 7386)."""

from core.engine.kube.meta import Json


def merge_patch(target: Json, patch: Json) -> Json:
    """The patched document. It shares what the patch leaves alone, and `target` is unchanged."""
    merged = dict(target)
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict):
            old = merged.get(key)
            merged[key] = merge_patch(old if isinstance(old, dict) else {}, value)
        else:
            merged[key] = value
    return merged


def value_at(document: object, *path: str) -> object:
    """None where the path is absent. A patch is not validated, so any level may be no mapping."""
    for key in path:
        if not isinstance(document, dict):
            return None
        document = document.get(key)
    return document
