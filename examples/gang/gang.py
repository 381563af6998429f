"""Gang scheduling: the pods of a gang are bound together, or not at all.

    schedviz run examples/gang/scenario.yaml --plugin examples/gang/gang.py

A pod joins a gang with the labels `gang: NAME` and `gang-size: "N"`.
"""

from schedviz.sdk import Event, Node, Plugin, Pod, State, Status


class Gang(Plugin):
    def setup(self) -> None:
        self.timeout = float(self.args.get("timeoutSeconds", 30))

    def pre_filter(self, pod: Pod, state: State) -> Status | None:
        """Until the whole gang exists, holding a node for a part of it would be a waste."""
        found, size = len(self.members(pod)), gang_size(pod)
        if found < size:
            return Status.unresolvable(f"only {found} of the gang's {size} pods exist")
        return None

    def permit(self, pod: Pod, node_name: str, state: State) -> Status | None:
        """Each member keeps its node and waits. The one that completes the gang lets all go."""
        members, size = self.members(pod), gang_size(pod)
        placed = [member for member in members if self.cluster.node_of(member)]
        if len(placed) >= size:
            for member in placed:
                self.cluster.allow(member)
            return None
        # A new pending pod is no cluster event, so nothing else would wake the earlier members.
        self.cluster.activate(member for member in members if member not in placed)
        return Status.wait(self.timeout, f"{len(placed)} of the gang's {size} pods have a node")

    def unreserve(self, pod: Pod, node_name: str, state: State) -> None:
        """When one member gives up, the others free their nodes too."""
        for member in self.members(pod):
            if member != pod:
                self.cluster.reject(member, f"{pod.name} of the same gang gave up")

    def events(self) -> list[Event]:
        return [Event("Node", "Add", hint=is_large_enough)]

    def members(self, pod: Pod) -> list[Pod]:
        gang = pod.labels.get("gang")
        if gang is None:
            return []
        return [p for p in self.cluster.pods(pod.namespace) if p.labels.get("gang") == gang]


def gang_size(pod: Pod) -> int:
    return int(pod.labels["gang-size"]) if "gang" in pod.labels else 0


def is_large_enough(pod: Pod, old: None, new: Node) -> tuple[bool, str]:
    if new.allocatable("cpu") < pod.requested("cpu"):
        return False, "the new node is too small for a member of the gang"
    return True, "the new node may have room for the rest of the gang"
