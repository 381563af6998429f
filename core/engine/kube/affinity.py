"""A pod's placement rules: node affinity, pod affinity and topology spread."""

from typing import Literal

from msgspec import field

from core.engine.kube.meta import Model, Value
from core.engine.kube.selectors import LabelSelector, NodeSelector, NodeSelectorTerm

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class PreferredNodeTerm(Value, kw_only=True, frozen=True):
    weight: int
    preference: NodeSelectorTerm = field(default_factory=NodeSelectorTerm)


class NodeAffinityRules(Value, kw_only=True, frozen=True):
    required: NodeSelector | None = field(default=None, name=REQUIRED)
    preferred: tuple[PreferredNodeTerm, ...] = field(default=(), name=PREFERRED)


class PodAffinityTerm(Model, kw_only=True):
    topology_key: str
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class WeightedPodAffinityTerm(Model, kw_only=True):
    weight: int
    pod_affinity_term: PodAffinityTerm


class PodAffinityRules(Model, kw_only=True):
    required: tuple[PodAffinityTerm, ...] = field(default=(), name=REQUIRED)
    preferred: tuple[WeightedPodAffinityTerm, ...] = field(default=(), name=PREFERRED)


class Affinity(Model, kw_only=True):
    node_affinity: NodeAffinityRules = field(default_factory=NodeAffinityRules)
    pod_affinity: PodAffinityRules = field(default_factory=PodAffinityRules)
    pod_anti_affinity: PodAffinityRules = field(default_factory=PodAffinityRules)


class SpreadConstraint(Model, kw_only=True):
    max_skew: int
    topology_key: str
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"]
    label_selector: LabelSelector | None = None
    min_domains: int | None = None
    node_affinity_policy: Literal["Honor", "Ignore"] = "Honor"
    node_taints_policy: Literal["Honor", "Ignore"] = "Ignore"
    match_label_keys: tuple[str, ...] = ()
