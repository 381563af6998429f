"""The syntax of names and labels."""

import re

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = re.compile(rf"{_LABEL}(?:\.{_LABEL})*")
_WORD = re.compile(r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
LONGEST_NAME = 253


def is_subdomain(name: str) -> bool:
    """What the name of nearly every kind of object must be."""
    return len(name) <= LONGEST_NAME and bool(_SUBDOMAIN.fullmatch(name))


def is_qualified_name(name: str) -> bool:
    """What a label's key or a resource's name must be."""
    prefix, slash, word = name.rpartition("/")
    return bool(_WORD.fullmatch(word)) and (not slash or is_subdomain(prefix))


def is_label_value(value: str) -> bool:
    return not value or bool(_WORD.fullmatch(value))
