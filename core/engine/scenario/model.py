"""A validated scenario: all that a run depends on."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from core.engine.errors import Origin
from core.engine.kube.meta import Resource
from core.engine.scenario.config import SchedulerConfig
from core.engine.scenario.spec import ScenarioSpec


class InputNote(NamedTuple):
    level: Literal["info", "warning"]
    message: str
    subject: str = ""  # `Kind key`


@dataclass(frozen=True)
class Scenario:
    name: str
    spec: ScenarioSpec
    config: SchedulerConfig
    # The cluster at time zero, node groups included, after defaults and admission. Only objects
    # from a dump have a UID. Ordered as `kinds.KINDS`, then by namespace and name.
    objects: list[Resource]
    start_unix_s: int  # later than every timestamp in the input
    origin: Origin = field(default_factory=Origin)  # of the Scenario document
    notes: list[InputNote] = field(default_factory=list)
