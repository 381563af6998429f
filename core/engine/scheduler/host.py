"""What the scheduler needs of the API server."""

from collections.abc import Iterable
from typing import Protocol, TypeVar

from msgspec import Struct

from core.engine.kube.meta import Json, Resource

R = TypeVar("R", bound=Resource)
SCHEDULER = "scheduler"


class Change(Struct, gc=False):
    """One write. An add has no `old`, and a delete no `new`."""

    kind: str
    old: Resource | None
    new: Resource | None
    actor: str
    seq: int = 0  # of its ObjectVersion

    @property
    def latest(self) -> Resource:
        obj = self.new or self.old
        assert obj is not None
        return obj


class Api(Protocol):
    """Reads see every write at once. Writes come back as Changes before the next pop."""

    def get(self, model: type[R], key: str) -> R | None:
        """The object of the kind that `model` is named for, by `namespace/name` or `name`."""

    def list(self, model: type[R]) -> Iterable[R]: ...

    def find(self, kind: str, key: str) -> Resource | None: ...

    def all(self, kind: str) -> Iterable[Resource]: ...

    def update(self, obj: Resource, actor: str) -> None: ...

    def patch(self, obj: R, merge: Json, actor: str) -> R: ...

    def delete(self, obj: Resource, actor: str, grace_s: int | None = None) -> None: ...
