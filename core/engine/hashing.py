"""Random choices as pure functions of their inputs: no draw depends on the draws before it."""

from hashlib import blake2b


def stable_hash(*parts: str | int) -> int:
    """A 64-bit number that depends on `parts` alone, in every process."""
    text = "\0".join(map(str, parts))
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest())
