"""The syntax of names and labels."""

import re

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = re.compile(rf"{_LABEL}(?:\.{_LABEL})*")
_WORD = re.compile(r"[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?")
LONGEST_NAME = 253
_LONGEST_VALUE = 63
_NOT_A_LABEL = (
    "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', "
    "and must start and end with an alphanumeric character (e.g. 'MyValue',  or 'my_value',  or "
    "'12345', regex used for validation is '(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')"
)


def is_subdomain(name: str) -> bool:
    """What the name of nearly every kind of object must be."""
    return len(name) <= LONGEST_NAME and bool(_SUBDOMAIN.fullmatch(name))


def is_qualified_name(name: str) -> bool:
    """What a label's key or a resource's name must be."""
    prefix, slash, word = name.rpartition("/")
    return bool(word) and is_label_value(word) and (not slash or is_subdomain(prefix))


def is_label_value(value: str) -> bool:
    return len(value) <= _LONGEST_VALUE and (not value or bool(_WORD.fullmatch(value)))


def label_value_problems(value: str) -> list[str]:
    """In upstream's words."""
    problems = []
    if len(value.encode()) > _LONGEST_VALUE:
        problems.append(f"must be no more than {_LONGEST_VALUE} characters")
    if value and not _WORD.fullmatch(value):
        problems.append(_NOT_A_LABEL)
    return problems
