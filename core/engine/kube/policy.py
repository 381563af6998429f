"""Objects that shape scheduling without being scheduled: classes, budgets and services."""

from typing import Literal

from msgspec import field

from core.engine.kube.meta import Labels, Model, Resource
from core.engine.kube.selectors import LabelSelector


class PriorityClass(Resource, kw_only=True):
    value: int = 0
    global_default: bool = False
    preemption_policy: Literal["PreemptLowerPriority", "Never"] = "PreemptLowerPriority"


class BudgetSpec(Model, kw_only=True):
    selector: LabelSelector | None = None
    min_available: int | str | None = None
    max_unavailable: int | str | None = None
    unhealthy_pod_eviction_policy: str = ""


class BudgetStatus(Model, kw_only=True):
    disruptions_allowed: int = 0
    current_healthy: int = 0
    desired_healthy: int = 0
    expected_pods: int = 0
    disrupted_pods: dict[str, str] = {}


class PodDisruptionBudget(Resource, kw_only=True):
    spec: BudgetSpec = field(default_factory=BudgetSpec)
    status: BudgetStatus = field(default_factory=BudgetStatus)


class ServiceSpec(Model, kw_only=True):
    selector: Labels = {}


class Service(Resource, kw_only=True):
    spec: ServiceSpec = field(default_factory=ServiceSpec)
