"""What a scenario does to the cluster, and when."""

from core.engine.kube.meta import Json
from core.engine.scenario.duration import NO_TIME, Duration
from core.engine.scenario.strict import Strict


class Target(Strict, kw_only=True):
    kind: str
    name: str
    namespace: str = "default"


class Patch(Target, kw_only=True):
    merge: Json


class Delete(Target, kw_only=True):
    grace_period_seconds: int | None = None


class Step(Strict, kw_only=True):
    """One action. With `after_seq` it applies once the trace has reached that number instead."""

    at: Duration = NO_TIME
    after_seq: int | None = None
    count: int | None = None
    create: Json | None = None
    patch: Patch | None = None
    delete: Delete | None = None
    configure: Json | None = None
