import pytest

from core.engine.errors import InputError
from tests.support.manifests import (
    calls_in,
    node,
    play,
    pod,
    priority_class,
    trace_of,
)

CLUSTER = node("a", cpu="64"), node("b", cpu="8", disk="hdd"), node("c")
BROKEN = [{"code": "Error", "reason": "down"}]
FPGA = "example.com/fpga"


def first_attempt(*extenders, objects=CLUSTER, web=None):
    named = [{"name": f"e{index}", **extender} for index, extender in enumerate(extenders)]
    return play(*objects, web or pod("web"), extenders=named, until="0s").pod("web").attempts[0]


def rejecting(*names, code="Unschedulable", reason="no"):
    return {"filter": [{"names": names, "code": code, "reason": reason}]}


def test_predicates_and_extenders_form_a_chain():
    hdd = {"selector": {"matchLabels": {"disk": "hdd"}}, "code": "Unschedulable", "reason": "slow"}
    first = {"filter": [{"code": "Success"}, hdd, *rejecting("a", "b")["filter"]]}
    assert first_attempt(first).node == "c"
    attempt = first_attempt(
        first, rejecting("a", "c", code="UnschedulableAndUnresolvable", reason="x")
    )
    assert attempt.message.startswith("0/3 nodes are available: 1 no, 1 slow, 1 x.")
    assert "1 Preemption is not helpful" in attempt.message
    assert attempt.rejected_by == ("Extender",)


def test_an_error_fails_the_attempt_unless_the_extender_is_ignorable():
    attempt = first_attempt({"filter": BROKEN})
    assert (attempt.result, attempt.message) == ("Error", "down")
    assert first_attempt({"filter": BROKEN, "ignorable": True}, rejecting("a", "b")).node == "c"


def test_ignorable_extenders_are_called_last():
    first = {**rejecting("a", "b", "c", reason="first"), "ignorable": True}
    assert "3 second" in first_attempt(first, rejecting("a", "b", "c", reason="second")).message


@pytest.mark.parametrize(
    "interest",
    [{"podSelector": {"matchLabels": {"t": "ml"}}}, {"managedResources": [{"name": FPGA}]}],
)
def test_an_uninterested_extender_is_not_asked(interest):
    extender = {"filter": BROKEN, **interest}
    assert first_attempt(extender).result == "Scheduled"
    wanted = pod("web", labels={"t": "ml"}, limits={FPGA: 0})
    assert first_attempt(extender, web=wanted).result == "Error"


def test_a_resource_can_be_left_to_the_extender():
    web = pod("web", limits={FPGA: 1})
    for ignored, result in ((False, "Unschedulable"), (True, "Scheduled")):
        managed = [{"name": FPGA, "ignoredByScheduler": ignored}]
        assert first_attempt({"managedResources": managed}, web=web).result == result


def test_prioritizers_add_up_by_their_weights_and_errors_are_ignored():
    prioritize = [{"weight": 2, "nodes": [{"names": ["c"], "score": 10}]}, {"score": 1}]
    attempt = first_attempt({"weight": 3, "prioritize": prioritize}, {"prioritize": BROKEN})
    assert {name: each["e0"] for name, each in attempt.scores.items()} == {
        "a": 30,
        "b": 30,
        "c": 630,
    }
    assert attempt.node == "c"


def test_a_binder_succeeds_fails_or_is_passed_over():
    assert first_attempt({"bind": {}}).result == "Scheduled"
    assert first_attempt({"bind": BROKEN[0]}).message == "down"
    assert first_attempt({"bind": BROKEN[0], "ignorable": True}).result == "Scheduled"


def running(name, on, level, cpu="1", **labels):
    return pod(name, cpu, labels, nodeName=on, priorityClassName=f"p{level}")


CROWDED = (
    *(priority_class(f"p{level}", level) for level in range(1, 6)),
    node("a"),
    running("big", "a", 1, cpu="2"),
    running("db-1", "a", 2, cpu="500m", app="db"),
    running("db-2", "a", 3, cpu="500m", app="db"),
    node("b"),
    running("other", "b", 4, cpu="4"),
)
URGENT = pod("web", cpu="3", priorityClassName="p5")


def test_preemption_can_lose_a_candidate_to_an_extender():
    assert first_attempt(objects=CROWDED, web=URGENT).victims == ("default/big",)
    attempt = first_attempt({**rejecting("a"), "preempt": True}, objects=CROWDED, web=URGENT)
    assert (attempt.nominated_node, attempt.victims) == ("b", ("default/other",))


def test_an_extender_adds_the_least_important_victims_that_satisfy_it():
    two_databases = {"selector": {"matchLabels": {"app": "db"}}, "atLeast": 2}
    extender = {"filter": [{"holds": two_databases, "code": "Unschedulable"}], "preempt": True}
    attempt = first_attempt(extender, objects=CROWDED, web=URGENT)
    assert sorted(attempt.victims) == ["default/big", "default/db-1"]


def test_calls_and_answers_are_in_the_trace():
    extender = {"name": "own", **rejecting("a"), "prioritize": BROKEN, "bind": {}}
    calls = calls_in(trace_of(*CLUSTER, pod("web"), extenders=[extender]))
    assert [(call.point, call.status.code) for call in calls if call.plugin == "own"] == [
        ("ExtenderFilter", "Success"),
        ("ExtenderPrioritize", "Error"),
        ("ExtenderBind", "Success"),
    ]


@pytest.mark.parametrize(
    ("extenders", "says"),
    [
        ([{"bind": {}}, {"bind": {}}], "only one extender can implement bind"),
        ([{"name": "same"}, {"name": "same"}], "same"),
        ([{"managedResources": [{"name": "cpu"}]}], "invalid extended resource name"),
    ],
)
def test_a_bad_set_of_extenders_is_refused(extenders, says):
    with pytest.raises(InputError, match=says):
        first_attempt(*extenders)
