from django.http import HttpRequest
from ninja import Query, Router
from ninja.errors import HttpError

from core.api.common import Reply
from core.api.moments import Moment, find_pod, node_name, open_trace, pod_key
from core.engine.trace.places import Place
from core.engine.trace.records import Transition
from core.services.stories.pods import PodStory

router = Router(tags=["Explanations"], by_alias=True)


class Reason(Reply):
    plugin: str
    reason: str
    """In kube-scheduler's words."""
    nodes: int
    """How many nodes it was the first reason for."""
    facts: list[str]
    """The commonest taints, shortfalls, rival pods or claims behind it."""


class Awaited(Reply):
    plugin: str
    events: str


class Explanation(Reply):
    """Where a pod stands and why, from the stored trace."""

    pod: str
    state: Place
    node: str | None
    summary: str
    attempt_seq: int | None
    """Its latest attempt, which the reasons are from."""
    reasons: list[Reason]
    waiting_for: list[Awaited]
    """The events that could requeue it."""
    cluster_message: str | None
    """For a pod of a dump, what the real scheduler said."""
    notes: list[str]
    """Quirks of kube-scheduler that bear on it, and what was assumed about it."""


@router.get("/runs/{int:run_id}/pods/{namespace}/{name}/explanation", response=Explanation)
def explain_pod(
    request: HttpRequest, run_id: int, namespace: str, name: str, moment: Query[Moment]
) -> Explanation:
    """What the top of the pod's page says."""
    trace = open_trace(request, run_id)
    pod, seq = find_pod(trace, namespace, name, moment.seq), trace.clamp(moment.seq)
    if not len(trace.seqs(Transition, pod=pod, until=seq)):
        raise HttpError(404, f"The scheduler has not met {namespace}/{name} at that moment.")
    story = PodStory(trace, pod, seq, trace.at_ms(seq))
    latest = story.latest
    return Explanation(
        pod=pod_key(trace, pod),
        state=story.move.target,
        node=node_name(trace, story.move.node),
        summary=story.answer,
        attempt_seq=latest.attempt.seq if latest else None,
        reasons=[
            Reason(
                plugin=each.plugin,
                reason=each.status.message,
                nodes=each.count,
                facts=[f"{fact.where}: {fact.sentence}" for fact in each.evidence],
            )
            for each in (latest.rejections if latest else [])
        ],
        waiting_for=[Awaited(plugin=plugin, events=events) for plugin, events in story.awaited],
        cluster_message=story.second_opinion.theirs if story.second_opinion else None,
        notes=[
            *(latest.quirks if latest else []),
            *story.wait_quirks,
            *(notice.message for notice in story.notices),
        ],
    )
