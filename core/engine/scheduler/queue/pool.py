"""The unschedulable pool, indexed so that an event costs one hint a group of like pods."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from core.engine.scheduler.profile import Profile
from core.engine.scheduler.queue.entry import QueuedPod
from core.engine.scheduler.queue.hints import Occurrence, ask, passes_gate, requeues
from core.engine.trace.records import HintAnswer, Skipped
from core.engine.trace.vocabulary import Table

_Members = dict[QueuedPod, None]
_MOST_GROUPS_NAMED = 200


class Pool:
    def __init__(self) -> None:
        self.groups_of: dict[QueuedPod, tuple[int, ...]] = {}  # one for each of its rejectors
        self._groups: dict[tuple[Profile, str], dict[int, _Members]] = {}
        self._group_ids: Table[Hashable] = Table()

    def __iter__(self) -> Iterator[QueuedPod]:
        return iter(self.groups_of)

    def add(self, entry: QueuedPod) -> tuple[int, ...]:
        groups = []
        for name in entry.rejectors:
            plugin = entry.profile.plugins.get(name)
            signature = plugin.hint_signature(entry.pod) if plugin else None
            group = self._group_ids.id_of((entry.profile.name, name, signature))
            self._groups.setdefault((entry.profile, name), {}).setdefault(group, {})[entry] = None
            groups.append(group)
        self.groups_of[entry] = tuple(groups)
        return self.groups_of[entry]

    def remove(self, entry: QueuedPod) -> None:
        for name, group in zip(entry.rejectors, self.groups_of.pop(entry), strict=True):
            groups = self._groups[entry.profile, name]
            del groups[group][entry]
            if not groups[group]:
                del groups[group]

    def consult(
        self, occurrence: Occurrence, subject: QueuedPod | None
    ) -> tuple[dict[QueuedPod, tuple[HintAnswer, ...]], tuple[Skipped, ...]]:
        """The pods that some rejector would requeue, with every answer, and the skips.

        `subject`, the queued pod that the event is about, is left for the caller to judge alone.
        """
        answers: dict[int, HintAnswer] = {}
        in_favour: _Members = {}
        for (profile, plugin), groups in self._groups.items():
            if plugin not in profile.listening(occurrence.event):
                continue
            for group, members in groups.items():
                if speaker := next((entry for entry in members if entry is not subject), None):
                    answers[group] = ask(speaker, plugin, occurrence)
                    if requeues(answers[group]):
                        in_favour.update(members)
        woken = {
            entry: tuple(
                answers.get(group) or ask(entry, plugin, occurrence)
                for plugin, group in zip(entry.rejectors, self.groups_of[entry], strict=True)
            )
            for entry in in_favour
            if entry is not subject and passes_gate(entry, occurrence.event)
        }
        return woken, summarize_skips(answers.items())


def summarize_skips(answers: Iterable[tuple[int, HintAnswer]]) -> tuple[Skipped, ...]:
    """A plugin's commonest reason needs no list of groups, and no list grows without bound."""
    by_plugin: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for group, answer in answers:
        if answer.answer == "QueueSkip":
            by_plugin[answer.plugin][answer.why].append(group)
    skips = []
    for plugin, reasons in by_plugin.items():
        (commonest, _), *rest = sorted(reasons.items(), key=lambda pair: -len(pair[1]))
        if sum(len(groups) for _, groups in rest) > _MOST_GROUPS_NAMED:
            commonest, rest = "; or ".join(list(reasons)[:3]), []
        skips += [Skipped(plugin, why, tuple(groups)) for why, groups in rest]
        skips.append(Skipped(plugin, commonest, None))
    return tuple(skips)
