import pytest

from core.engine.scenario.load import load_text
from core.engine.simulation.run import Simulation
from core.engine.trace.places import Place
from core.engine.trace.records import Attempt, Event, Transition
from tests.support.manifests import create, node, play, pod, priority_class, text_of, trace_of

TAINTED = {"spec": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}}


def patch(at, kind, name, merge):
    return {"at": at, "patch": {"kind": kind, "name": name, "merge": merge}}


def wake_ups(run, name="web"):
    return [(each.at, each.woken_by, each.queue) for each in run.pod(name).attempts]


def test_a_requeue_records_its_event_hints_and_backoff():
    steps = [patch("1s", "Node", "a", {"spec": {"taints": None}})]
    records = trace_of(node("a") | TAINTED, node("b", cpu="100m"), pod("web"), steps=steps)
    move = next(r for r in records if isinstance(r, Transition) and r.target is Place.BACKOFF)
    event = records[move.cause - 1]
    assert (event.label, event.subject, event.woken) == ("NodeUpdateNodeTaint", "Node a", 1)
    assert [(each.plugin, each.answer) for each in move.hints] == [
        ("NodeResourcesFit", "Queue"),
        ("TaintToleration", "Queue"),
    ]
    assert (move.backoff.count, move.backoff.duration_ms, move.backoff.free_at_ms) == (
        1,
        1000,
        2000,
    )


def test_another_pods_new_toleration_wakes_nobody():
    tolerant = {"spec": {"tolerations": [{"key": "gpu", "operator": "Exists"}] * 3}}
    steps = [patch("5s", "Pod", "other", tolerant)]
    other = pod("other", nodeName="a")
    run = play(node("a") | TAINTED, pod("web"), other, steps=steps, until="1m")
    assert wake_ups(run) == [(0, "UnschedulablePodAdd", "Active")]


def test_only_the_last_gate_lets_the_pod_in():
    gates = [{"name": "first"}, {"name": "second"}]
    steps = [
        patch("1s", "Pod", "web", {"spec": {"schedulingGates": gates[1:]}}),
        patch("2s", "Pod", "web", {"spec": {"schedulingGates": None}}),
    ]
    run = play(node("a"), pod("web", schedulingGates=gates), steps=steps)
    assert wake_ups(run) == [(2, "UnschedulablePodUpdatePodSchedulingGatesEliminated", "Active")]


def test_an_event_during_the_cycle_is_replayed_when_the_pod_fails():
    steps = [create("1s", pod("web")), create("1050ms", node("large"))]
    run = play(node("a", cpu="100m"), steps=steps, latency={"scheduling": "100ms"})
    assert wake_ups(run)[1] == (1.1, "ScheduleAttemptFailure", "Backoff")
    assert run.pod("web").node == "large"


def test_an_event_in_flight_that_no_rejector_wants_changes_nothing():
    steps = [create("1s", pod("web")), create("1050ms", node("tiny", cpu="100m"))]
    run = play(node("a", cpu="100m"), steps=steps, latency={"scheduling": "100ms"}, until="1m")
    assert len(wake_ups(run)) == 1


def test_a_pod_deleted_while_it_is_being_bound_frees_its_room():
    steps = [{"at": "1s", "delete": {"kind": "Pod", "name": "a"}}]
    run = play(node("n", cpu="1"), pod("a"), pod("b"), steps=steps, latency={"binding": "2s"})
    assert (run.pod("a").node, run.pod("b").node) == (None, "n")
    assert wake_ups(run, "b")[1][:2] == (2, "AssignedPodDelete")


def test_without_hints_every_registered_event_requeues():
    steps = [create("5s", node("tiny", cpu="100m"))]
    scenario = {"steps": steps, "until": "10s"}
    assert len(wake_ups(play(node("a", cpu="100m"), pod("web"), **scenario))) == 1
    run = play(node("a", cpu="100m"), pod("web"), features={"queueingHints": False}, **scenario)
    assert wake_ups(run)[1] == (5, "NodeAdd", "Active")


def test_without_the_early_pop_the_backoff_is_waited_out():
    objects, steps = (node("a", cpu="100m"), pod("web")), [create("500ms", node("b"))]
    assert wake_ups(play(*objects, steps=steps))[1] == (0.5, "NodeAdd", "Backoff")
    run = play(*objects, steps=steps, features={"popFromBackoff": False})
    assert wake_ups(run)[1] == (2, "BackoffComplete", "Active")


def test_higher_priority_goes_first_then_the_order_of_arrival():
    pods = pod("a"), pod("b"), pod("z", priorityClassName="high")
    records = trace_of(node("n"), priority_class("high", 10), *pods)
    assert [r.pod for r in records if isinstance(r, Attempt)] == [2, 0, 1]


def test_a_run_without_until_ends_after_one_flush():
    run = play(node("a", cpu="100m"), pod("web"))
    assert wake_ups(run)[1:] == [(330, "UnschedulableTimeout", "Active")]


def test_a_change_after_the_flush_earns_one_more():
    repels = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "web"}}}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [repels]}}
    rival = pod("rival", nodeName="a", affinity=affinity)
    steps = [{"at": "400s", "delete": {"kind": "Pod", "name": "rival", "gracePeriodSeconds": 0}}]
    run = play(node("a", zone="z"), rival, pod("web", labels={"app": "web"}), steps=steps)
    assert [at for at, _, _ in wake_ups(run)] == [0, 330, 660]
    assert run.pod("web").node == "a"


def test_a_reused_name_keeps_each_pods_history():
    delete = {"at": "1s", "delete": {"kind": "Pod", "name": "web", "gracePeriodSeconds": 0}}
    run = play(node("a"), pod("web", cpu="9"), steps=[delete, create("2s", pod("web"))])
    assert (run.pods["default/web#1"].node, run.pod("web").node) == (None, "a")


def test_swapping_the_configuration_retries_waiting_pods_under_it():
    no_taints = {"multiPoint": {"disabled": [{"name": "TaintToleration"}]}}
    head = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    steps = [{"at": "5s", "configure": {**head, "profiles": [{"plugins": no_taints}]}}]
    run = play(node("a") | TAINTED, pod("web"), steps=steps)
    assert (wake_ups(run)[1], run.pod("web").node) == ((5, "Reconfigured", "Active"), "a")


@pytest.mark.parametrize("pods", [10, 100])
def test_an_unconcerning_event_costs_one_hint_a_group_and_one_record(pods):
    waiting = {"at": "1s", "count": pods, "create": pod("web", nodeSelector={"disk": "ssd"})}
    relabel = patch("2s", "Node", "a", {"metadata": {"labels": {"disk": "hdd"}}})
    simulation = Simulation(load_text(text_of(node("a"), steps=[waiting, relabel], until="3s")))
    registrations = simulation.scheduler.profiles["default-scheduler"].registrations["NodeAffinity"]
    hint, asked = registrations[0].hint, []
    registrations[0] = registrations[0]._replace(hint=lambda *a: asked.append(a) or hint(*a))
    late = [r for batch in simulation.batches() for r in batch if r.at_ms == 2000]
    assert len(asked) == 1
    assert [type(record).__name__ for record in late] == ["StepApplied", "ObjectVersion", "Event"]
    assert isinstance(late[-1], Event)
    assert "does not match" in late[-1].skipped[0].why
