"""Random scripts at every point, over a changing cluster."""

from random import Random

import pytest

from core.engine.trace.places import Place
from core.engine.trace.records import Attempt, Placement, Transition
from tests.support.manifests import create, node, pod, priority_class, trace_of

REFUSALS = ["Error", "Unschedulable", "UnschedulableAndUnresolvable"]
CODES = {
    "preEnqueue": [*REFUSALS, "Pending"],
    "preFilter": [*REFUSALS, "Skip"],
    "filter": [*REFUSALS, "Pending"],
    "postFilter": REFUSALS,
    "preScore": ["Error", "Skip"],
    "score": ["Error"],
    "reserve": [*REFUSALS, "Pending"],
    "permit": [*REFUSALS, "Pending", "Wait", "Wait", "Wait"],
    "preBind": [*REFUSALS, "Pending"],
    "bind": [*REFUSALS, "Skip"],
}
NODES = ["n0", "n1", "n2", "late"]


def answer(rng, point):
    given = {"code": rng.choice([*CODES[point], "Success", "Success"])}
    if given["code"] == "Wait":
        ending = rng.choice([{}, {"allowAfter": "2s"}, {"rejectAfter": "1s"}, {"quorum": 2}])
        return {**given, "timeout": rng.choice(["0s", "4s"]), **ending}
    extras = {
        "preFilter": {"nodeNames": rng.sample(NODES, rng.randint(0, 2))},
        "filter": {"nodes": [{"names": rng.sample(NODES, 2), "code": "Success"}]},
        "postFilter": {"nominatedNode": rng.choice(NODES)},
        "score": {"nodes": [{"names": rng.sample(NODES, 1), "score": 90}]},
    }
    return given | (extras.get(point, {}) if rng.random() < 0.5 else {})


def script(rng, name):
    plugin = {
        point: [answer(rng, point) for _ in range(rng.randint(1, 3))]
        for point in rng.sample(list(CODES), rng.randint(1, 3))
    }
    hint = rng.choice(["Queue", "QueueSkip", "Error"])
    events = [{"resource": rng.choice(["*", "Pod", "Node"]), "action": "All", "hint": hint}]
    return {"name": name, **plugin, **rng.choice([{}, {"events": []}, {"events": events}])}


def random_run(seed):
    rng = Random(seed)
    steps = [
        create(
            f"{rng.randint(0, 6)}s", pod(f"p{i}", "2", priorityClassName=rng.choice(["", "high"]))
        )
        for i in range(7)
    ]
    unsorted = {"profiles": [{"plugins": {"multiPoint": {"disabled": [{"name": "sorter"}]}}}]}
    for change in (
        {"create": node("late")},
        {"delete": {"kind": "Node", "name": "n0"}},
        {"delete": {"kind": "Pod", "name": "first"}},
        {"configure": unsorted},
    ):
        steps.append({"at": f"{rng.randint(1, 8)}s", **change})
    extender = {
        "name": "extender",
        "filter": [{"holds": {"atLeast": 2}, "code": rng.choice(REFUSALS)}],
        "preempt": True,
        "ignorable": rng.random() < 0.5,
    }
    return trace_of(
        priority_class("high", 9),
        *map(node, NODES[:3]),
        pod("first", priorityClassName="high"),
        steps=steps,
        plugins=[
            script(rng, "a"),
            script(rng, "b"),
            {"name": "sorter", "queueSort": {"label": "r"}},
        ],
        extenders=[extender][: rng.randint(0, 1)],
        latency=rng.choice([{}, {"scheduling": "300ms", "binding": "1s"}]),
        until="25s",
    )


@pytest.mark.parametrize("seed", [*range(20), 279])
def test_a_pod_holds_a_node_only_while_it_is_on_its_way_there_or_bound(seed):
    records = random_run(seed)
    places = {r.pod: r.target for r in records if isinstance(r, Transition)}
    held = {r.pod: r.node for r in records if isinstance(r, Placement)}
    for number, place in places.items():
        on_a_node = place in (Place.WAITING, Place.BINDING, Place.BOUND)
        assert (held.get(number) is not None) == on_a_node, (number, place)
    assert sum(isinstance(record, Attempt) for record in records) < 5000
