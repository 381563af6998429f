"""Random choices as pure functions, so that one change does not reshuffle every later tie."""

from hashlib import blake2b


def stable_hash(*parts: str | int) -> int:
    """A 64-bit number that depends on `parts` alone, in every process."""
    text = "\0".join(map(str, parts))
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest())
