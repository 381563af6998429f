"""Draining nodes as `kubectl drain --ignore-daemonsets --force` does, through the Eviction API."""

from collections import defaultdict
from functools import partial

from core.engine.clock import SECOND_MS, Timer, format_duration
from core.engine.kube.pod import Pod
from core.engine.scenario.steps import Drain
from core.engine.simulation.controllers.budgets import DisruptionController
from core.engine.simulation.controllers.nodes import NodeController, evict
from core.engine.simulation.steps.nodes import set_cordon
from core.engine.simulation.steps.targets import STEP, announce, counted, find_nodes
from core.engine.simulation.world import World

_RETRY_MS = 5 * SECOND_MS
_STALL_MS = 5 * 60 * SECOND_MS  # With no progress for this long, a drain is reported as held up.
_MIRROR = "kubernetes.io/config.mirror"
_NAMES_SHOWN = 3


def drain(world: World, step: Drain) -> None:
    nodes, phrase = find_nodes(world, step)
    announce(world, f"Drain {phrase}")
    set_cordon(world, nodes, cordoned=True)
    world.settle()
    for node in nodes:
        NodeDrain(world, node.name, step).begin()
        world.settle()


class NodeDrain:
    """kubectl asks again every 5 seconds. This skips the tries whose answer cannot have changed."""

    def __init__(self, world: World, node: str, step: Drain) -> None:
        self._world, self._node, self._step = world, node, step
        self._nodes = world.shared(NodeController)
        self._budgets = world.shared(DisruptionController)
        self._started_ms = world.clock.now_ms
        self._left: dict[str, None] = {}  # the keys of pods that are still there
        self._waiting: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._reasons: dict[str, str] = {}  # by budget, as are those waiting
        self._stall: Timer | None = None
        self._timeout: Timer | None = None
        self._is_over = False

    def begin(self) -> None:
        pods = [pod for pod in self._nodes.pods_on(self._node) if not _stays(pod)]
        self._left = dict.fromkeys(pod.key for pod in pods)
        if bare := [p.key for p in pods if not (p.metadata.controller or p.is_finished)]:
            message = f"Nothing replaces {_listed(bare)}: kubectl drain would ask for --force."
            self._world.recorder.notice(message, f"Node {self._node}")
        if self._step.timeout:
            clock = self._world.clock
            self._timeout = clock.call_at(clock.now_ms + self._step.timeout, self._give_up)
        for pod in pods:
            self._nodes.when_gone(pod, partial(self._gone, pod.key))
            self._try(pod.key)
        if self._waiting:
            self._say(f"The drain waits: {self._blockers()}.", is_warning=False)
        self._note_progress()

    def _try(self, key: str) -> bool:
        pod = self._world.store.get(Pod, key) if key in self._left else None
        refusal = self._budgets.request_eviction(pod) if pod else None
        if refusal:
            if refusal.budget not in self._waiting:
                self._budgets.when_changed(
                    refusal.budget, partial(self._plan_retry, refusal.budget)
                )
            self._waiting[refusal.budget][key] = None
            self._reasons[refusal.budget] = refusal.reason
        elif pod:
            evict(self._world, pod, STEP, "EvictionByEvictionAPI", self._step.grace_period_seconds)
        return refusal is None

    def _plan_retry(self, budget: str) -> None:
        clock = self._world.clock
        wait_ms = _RETRY_MS - (clock.now_ms - self._started_ms) % _RETRY_MS
        if not self._is_over:
            clock.call_at(clock.now_ms + wait_ms, partial(self._retry, budget))

    def _retry(self, budget: str) -> None:
        evicted = [] if self._is_over else list(filter(self._try, self._waiting.pop(budget)))
        if evicted:
            self._note_progress()

    def _gone(self, key: str) -> None:
        del self._left[key]
        if not self._is_over:
            self._note_progress()

    def _note_progress(self) -> None:
        clock = self._world.clock
        if self._stall:
            clock.cancel(self._stall)
        if self._left:
            self._stall = clock.call_at(clock.now_ms + _STALL_MS, self._report_stall)
        else:
            self._end()
            self._say(f"The drain finished after {self._elapsed()}.", is_warning=False)

    def _report_stall(self) -> None:
        self._say(f"The drain is held up: {self._blockers()}.", is_warning=True)

    def _give_up(self) -> None:
        self._end()
        self._say(
            f"The drain timed out after {self._elapsed()}: {self._blockers()}.", is_warning=True
        )

    def _end(self) -> None:
        self._is_over = True
        for timer in filter(None, (self._stall, self._timeout)):
            self._world.clock.cancel(timer)

    def _blockers(self) -> str:
        parts = [
            f"{self._reasons[budget]}, which holds {_listed(keys)}"
            for budget, waiting in self._waiting.items()
            if (keys := [key for key in waiting if key in self._left])
        ]
        return "; ".join(parts) or f"it is waiting for the end of {_listed(list(self._left))}"

    def _elapsed(self) -> str:
        return format_duration(self._world.clock.now_ms - self._started_ms)

    def _say(self, message: str, *, is_warning: bool) -> None:
        subject = f"Node {self._node}"
        self._world.recorder.notice(message, subject, "warning" if is_warning else "info")


def _stays(pod: Pod) -> bool:
    owner = pod.metadata.controller
    is_daemon = owner is not None and owner.kind == "DaemonSet" and not pod.is_finished
    return is_daemon or _MIRROR in pod.metadata.annotations


def _listed(keys: list[str]) -> str:
    more = len(keys) - _NAMES_SHOWN
    return ", ".join(keys[:_NAMES_SHOWN]) + (
        f" and {counted(more, 'other pod')}" if more > 0 else ""
    )
