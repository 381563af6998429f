"""The class that a user's plugin extends."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from core.engine.scheduler.sdk.answers import Event, Status
from core.engine.scheduler.sdk.cluster import Cluster
from core.engine.scheduler.sdk.views import Node, Nodes, Pod

State = dict[str, Any]


class Plugin:
    """Override the methods of the extension points that you want. Returning None is success.

    Each profile has its own instance. `state` is a dict that lasts for one attempt. An exception
    fails that attempt with an Error, and its traceback is kept in the trace.
    """

    name: ClassVar[str] = ""  # by default, the class's own
    weight: ClassVar[int] = 1  # of its score, unless the configuration gives one

    cluster: Cluster
    args: dict[str, Any]  # from the profile's `pluginConfig`

    def setup(self) -> None:
        """Called once, when `cluster` and `args` are set. Raise to refuse the arguments."""

    def events(self) -> Iterable[Event] | None:
        """What may undo this plugin's rejections. With None, nearly every event requeues."""
        return None

    def signature(self, pod: Pod) -> Hashable | None:
        """All that Filter and Score read of the pod, so that like pods can share their results.

        Give one only if an answer depends on nothing but that, the node and the node's pods.
        """
        return None

    def pre_enqueue(self, pod: Pod) -> Status | None:
        """Anything but success keeps the pod out of the active queue."""
        raise NotImplementedError

    def queue_sort(self, pod: Pod, queued_at: float) -> tuple[float, ...]:
        """Numbers to sort by. The pod with the smallest leaves the queue first."""
        raise NotImplementedError

    def pre_filter(self, pod: Pod, state: State) -> Status | None:
        raise NotImplementedError

    def filter(self, pod: Pod, node: Node, state: State) -> Status | None:
        raise NotImplementedError

    def filter_nodes(self, pod: Pod, nodes: Nodes, state: State) -> Mapping[Status, ArrayLike]:
        """Filter for many nodes: each rejection with a mask of its nodes. The first one wins."""
        raise NotImplementedError

    def explain(self, pod: Pod, node: Node, state: State) -> str:
        """The facts behind Filter's rejection of this node, for the pages to show."""
        raise NotImplementedError

    def post_filter(self, pod: Pod, rejected: Mapping[str, Status], state: State) -> Status | None:
        """Called when no node fits. Here None means Unschedulable: the plugin could not help."""
        raise NotImplementedError

    def pre_score(self, pod: Pod, nodes: Nodes, state: State) -> Status | None:
        raise NotImplementedError

    def score(self, pod: Pod, node: Node, state: State) -> int:
        """A whole number, which must be from 0 to 100 after `normalize_score`."""
        raise NotImplementedError

    def score_nodes(self, pod: Pod, nodes: Nodes, state: State) -> ArrayLike:
        """Score for many nodes."""
        raise NotImplementedError

    def normalize_score(self, pod: Pod, scores: Any, state: State) -> ArrayLike:
        """Given a NumPy array with the feasible nodes' raw scores."""
        raise NotImplementedError

    def reserve(self, pod: Pod, node_name: str, state: State) -> Status | None:
        raise NotImplementedError

    def unreserve(self, pod: Pod, node_name: str, state: State) -> None:
        """Called after any failure from Reserve onwards, even if `reserve` never ran."""
        raise NotImplementedError

    def permit(self, pod: Pod, node_name: str, state: State) -> Status | None:
        raise NotImplementedError

    def pre_bind(self, pod: Pod, node_name: str, state: State) -> Status | None:
        raise NotImplementedError

    def bind(self, pod: Pod, node_name: str, state: State) -> Status | None:
        """On success the pod is bound. `Status.skip()` leaves it to the next Bind plugin."""
        raise NotImplementedError

    def post_bind(self, pod: Pod, node_name: str, state: State) -> None:
        raise NotImplementedError
