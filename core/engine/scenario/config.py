"""KubeSchedulerConfiguration."""

from core.engine.kube.meta import Json


class SchedulerConfig:
    def __init__(self, raw: Json | None = None) -> None:
        self.raw = raw or {}


def read_config(document: Json) -> SchedulerConfig:
    return SchedulerConfig(document)
