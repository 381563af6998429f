import pytest

from core.engine.errors import InputError
from tests.support.manifests import create, node, play, pod, timeline

NODE_ADD = [{"resource": "Node", "action": "Add"}]
REJECT_ONCE = [{"code": "Unschedulable", "reason": "not approved yet"}, {"code": "Success"}]
NEW_NODE = [create("5s", node("late"))]


def scripted(*objects, steps=(), until="1m", **plugin):
    objects = objects or (node("a"), pod("web"))
    return play(*objects, steps=steps, until=until, plugins=[{"name": "own", **plugin}])


def first_attempt(*objects, **plugin):
    return scripted(*objects, until="0s", **plugin).pod("web").attempts[0]


@pytest.mark.parametrize("point", ["reserve", "permit"])
class TestRejectionAfterAssume:
    def test_a_new_node_brings_a_retry_that_binds(self, point):
        web = scripted(steps=NEW_NODE, events=NODE_ADD, **{point: REJECT_ONCE}).pod("web")
        rejected, bound = web.attempts
        assert rejected.message == "0/1 nodes are available: 1 not approved yet."
        assert rejected.rejected_by == ("own",)
        assert (bound.at, bound.woken_by, bound.result) == (5, "NodeAdd", "Scheduled")

    def test_an_unrelated_pod_leaves_it_waiting(self, point):
        steps = [create("5s", pod("other", nodeName="a")), create("6s", pod("another"))]
        run = scripted(steps=steps, events=NODE_ADD, **{point: REJECT_ONCE})
        assert timeline(run) == [(0, "Unschedulable")]
        assert run.pod("web").node is None

    def test_an_error_is_retried_on_growing_backoff(self, point):
        run = scripted(events=NODE_ADD, until="30s", **{point: [{"code": "Error", "reason": "x"}]})
        assert timeline(run) == [(at, "Error") for at in (0, 2, 5, 10, 19, 30)]
        assert run.pod("web").attempts[0].message == f'running {point.title()} plugin "own": x'


@pytest.mark.parametrize(("hint", "attempts"), [("Queue", 2), ("QueueSkip", 1), ("Error", 2)])
def test_a_hint_decides_and_one_that_fails_requeues(hint, attempts):
    events = [{"resource": "Node", "action": ["Add", "Delete"], "hint": hint}]
    assert len(timeline(scripted(steps=NEW_NODE, reserve=REJECT_ONCE, events=events))) == attempts


def test_without_events_nearly_anything_requeues_and_with_none_only_the_flush():
    assert timeline(scripted(filter=REJECT_ONCE)) == [(0, "Unschedulable"), (0, "Scheduled")]
    silent = scripted(steps=NEW_NODE, filter=REJECT_ONCE, events=[], until="6m")
    assert [a.woken_by for a in silent.pod("web").attempts][1:] == ["UnschedulableTimeout"]


def test_a_run_without_an_end_plays_the_whole_script_and_stops():
    errors = [{"code": "Error"}] * 40
    plugins = [{"name": "own", "reserve": [*errors, {"code": "Success"}]}]
    assert play(node("a"), pod("web"), plugins=plugins).pod("web").node == "a"
    forever = play(node("a"), pod("web"), plugins=[{"name": "own", "reserve": errors[:2]}])
    assert forever.pod("web").node is None


def test_a_script_that_is_no_longer_reached_does_not_keep_the_run_going():
    plugins = [{"name": "own", "permit": REJECT_ONCE, "events": []}]
    steps = [create("1s", pod("hog", cpu="4", nodeName="a"))]
    assert len(timeline(play(node("a"), pod("web"), plugins=plugins, steps=steps))) <= 3


def test_answers_are_counted_per_pod_and_only_for_selected_pods():
    objects = node("a"), pod("one", labels={"t": "ml"}), pod("two", labels={"t": "ml"}), pod("web")
    run = scripted(
        *objects, podSelector={"matchLabels": {"t": "ml"}}, permit=REJECT_ONCE, events=[]
    )
    assert [run.pod(name).node for name in ("one", "two", "web")] == [None, None, "a"]


def test_pending_skips_the_backoff():
    steps = [create("1s", node("late"))]
    for code, queue in (("Pending", "Active"), ("Unschedulable", "Backoff")):
        run = scripted(steps=steps, reserve=[{"code": code}, {}], events=NODE_ADD)
        assert run.pod("web").attempts[1].queue == queue


def test_pre_enqueue_gates_until_an_event():
    run = scripted(steps=NEW_NODE, preEnqueue=REJECT_ONCE, events=NODE_ADD)
    assert timeline(run) == [(5, "Scheduled")]


def test_queue_sort_orders_by_a_label():
    pods = [
        pod(name, cpu="2", labels={"rank": rank}) for name, rank in zip("xyz", "?19", strict=True)
    ]
    run = scripted(node("a", cpu="2"), *pods, queueSort={"label": "rank", "order": "Descending"})
    assert [run.pod(name).node for name in "xyz"] == [None, None, "a"]


def test_pre_filter_narrows_the_search_or_turns_the_filter_off():
    cluster = node("a", cpu="64"), node("b"), pod("web")
    assert first_attempt(*cluster, preFilter=[{"nodeNames": ["b"]}]).node == "b"
    assert first_attempt(*cluster, preFilter=[{"code": "Skip"}], filter=REJECT_ONCE).node == "a"


def test_filter_answers_by_node():
    nodes = [
        {"names": ["a"], "code": "UnschedulableAndUnresolvable", "reason": "never"},
        {"selector": {"matchLabels": {"disk": "hdd"}}, "code": "Unschedulable", "reason": "slow"},
    ]
    cluster = node("a", disk="hdd"), node("b", disk="hdd"), node("c"), pod("web")
    assert first_attempt(*cluster, filter=[{"nodes": nodes}]).node == "c"
    attempt = first_attempt(*cluster, filter=[{"code": "Unschedulable", "nodes": nodes}])
    assert attempt.message.startswith(
        "0/3 nodes are available: 1 never, 1 rejected by own, 1 slow."
    )


def test_post_filter_adds_to_the_message_or_nominates():
    full = node("a"), pod("web", cpu="5")
    assert first_attempt(*full, postFilter=REJECT_ONCE).message.endswith(", not approved yet")
    assert first_attempt(*full, postFilter=[{"nominatedNode": "a"}]).nominated_node == "a"


def test_scores_are_normalised_and_weighted():
    cluster = node("a", cpu="64"), node("b"), pod("web")
    score = [{"score": 100, "nodes": [{"names": ["b"], "score": 400}]}]
    attempt = first_attempt(*cluster, weight=2, score=score, normalizeScore=[{}])
    assert {name: each["own"] for name, each in attempt.scores.items()} == {"a": 50, "b": 200}
    assert attempt.node == "b"
    assert first_attempt(*cluster, score=score, preScore=[{"code": "Skip"}]).node == "a"
    assert "returns an invalid score 400" in first_attempt(*cluster, score=score).message


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ("preFilter", 'running PreFilter plugin "own": broken'),
        ("filter", 'running "own" filter plugin: broken'),
        ("preScore", 'running PreScore plugin "own": broken'),
        ("score", 'running Score plugins: plugin "own" failed with: broken'),
        ("normalizeScore", 'running Normalize on Score plugins: plugin "own" failed with: broken'),
        ("preBind", 'running PreBind plugin "own": broken'),
        ("bind", 'running Bind plugin "own": broken'),
    ],
)
def test_an_error_fails_one_attempt(point, message):
    answers = {"score": [{}], point: [{"code": "Error", "reason": "broken"}, {}]}
    failed, bound = scripted(node("a"), node("b"), pod("web"), **answers).pod("web").attempts
    assert (failed.result, failed.message, failed.rejected_by) == ("Error", message, ())
    assert (bound.at, bound.result) == (2, "Scheduled")


@pytest.mark.parametrize("point", ["preBind", "bind"])
def test_a_rejection_while_binding_has_no_rejector(point):
    attempt = first_attempt(**{point: REJECT_ONCE})
    assert (attempt.result, attempt.message) == ("Unschedulable", "not approved yet")
    assert attempt.rejected_by == ()


def test_a_bind_plugin_that_skips_leaves_it_to_the_default_binder():
    assert first_attempt(bind=[{"code": "Skip"}], postBind=[{}]).node == "a"


@pytest.mark.parametrize(
    ("wait", "reason"),
    [
        ({"timeout": "10s"}, "rejected due to timeout after waiting 10s at plugin own"),
        ({"timeout": "2h"}, "rejected due to timeout after waiting 15m0s at plugin own"),
        ({"timeout": "2s", "allowAfter": "3s"}, "rejected due to timeout after waiting 2s"),
        ({"rejectAfter": "3s", "reason": "denied"}, "denied"),
    ],
)
def test_a_wait_that_is_not_allowed_ends_in_a_rejection(wait, reason):
    run = scripted(permit=[{"code": "Wait", **wait}], events=[], until="16m")
    assert run.pod("web").attempts[0].message.startswith(f"0/1 nodes are available: 1 {reason}")


def test_a_waiting_pod_holds_its_node_until_it_is_allowed():
    objects = node("a"), pod("web", cpu="3")
    wait = {"permit": [{"code": "Wait", "timeout": "10s", "allowAfter": "3s"}]}
    assert scripted(*objects, until="2s", **wait).pod("web").node is None
    run = scripted(*objects, steps=[create("1s", pod("rival", cpu="3"))], until="3s", **wait)
    assert run.pod("web").node == "a"
    assert "Insufficient cpu" in run.pod("rival").attempts[0].message


def test_a_quorum_lets_all_go_at_once():
    steps = [create(f"{second}s", pod(f"p{second}")) for second in (1, 2, 3, 4)]
    permit = [{"code": "Wait", "timeout": "10s", "quorum": 3}]
    for until, bound in (("2s", 0), ("3s", 3), ("4s", 4)):
        run = scripted(node("a"), steps=steps, permit=permit, until=until)
        assert sum(each.node is not None for each in run.pods.values()) == bound


@pytest.mark.parametrize(
    ("plugin", "says"),
    [
        ({"reserve": [{"code": "Wait"}]}, r"plugins\[0\]\.reserve\[0\]\.code.*Wait"),
        ({"permit": [{"timeout": "1s"}]}, "need the code Wait"),
        ({"permitt": [{}]}, "permitt"),
        ({}, "needs answers for an extension point"),
        ({"filter": [{}], "podSelector": {"matchLabel": {}}}, "matchLabel"),
        ({"filter": [{}], "events": [{"resource": "Nodes", "action": "Add"}]}, "Nodes"),
        ({"filter": [{}], "name": "NodePorts"}, "NodePorts"),
    ],
)
def test_a_bad_script_is_refused(plugin, says):
    with pytest.raises(InputError, match=says):
        scripted(**plugin)
