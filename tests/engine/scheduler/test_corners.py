"""Rare meetings of features, where a run could crash, hang or differ from kube-scheduler."""

from itertools import islice

import pytest

from core.engine.scenario.load import load_text
from core.engine.simulation.run import Simulation
from core.engine.trace.records import Attempt, Notice
from schedviz import sdk
from tests.engine.answers.asking import workload
from tests.support.manifests import create, node, play, pod, text_of, timeline, trace_of


class ActivatesEveryone(sdk.Plugin):
    """As a gang plugin activates a pod's siblings, wherever they are."""

    def setup(self):
        self.seen = {}

    def pre_filter(self, pod, state):
        self.seen[pod.name] = pod
        self.cluster.activate([each for each in self.seen.values() if each.name != pod.name])


def test_activation_leaves_a_pod_that_is_being_bound_alone():
    steps = [create("1s", pod("other"))]
    run = play(
        node("a"), pod("web"), steps=steps, latency={"binding": "5s"}, python=[ActivatesEveryone]
    )
    assert timeline(run) == [(0, "Scheduled")]


def test_activation_of_a_pod_that_is_made_to_wait_out_its_backoff():
    pods = [pod(name, cpu="5") for name in ("web", "twin", "third")]
    run = play(node("a"), *pods, until="3s", python=[ActivatesEveryone])
    assert {result for _, result in timeline(run)} == {"Unschedulable"}


@pytest.mark.parametrize("point", ["preFilter", "reserve"])
@pytest.mark.parametrize("grace_s", [0, 30])
def test_a_run_ends_though_a_pod_preempts_and_is_refused_for_ever(point, grace_s):
    refusal = {
        "name": "never",
        "podSelector": {"matchLabels": {"app": "web"}},
        point: [{"code": "Unschedulable"}],
    }
    filler = workload("ReplicaSet", pod("filler", cpu="4", terminationGracePeriodSeconds=grace_s))
    steps = [create("1s", pod("web", labels={"app": "web"}, priority=10))]
    text = text_of(node("a"), filler, steps=steps, plugins=[refusal])
    simulation = Simulation(load_text(text))
    assert len(list(islice(iter(simulation.step, False), 3000))) < 3000
    notices = [each.message for each in simulation.recorder.take() if type(each) is Notice]
    assert notices[-1].startswith("It keeps preempting and is never bound")


def test_a_run_does_not_end_in_the_attempt_that_binds_its_last_pod():
    late = {"name": "late", "filter": [{"code": "Unschedulable"}] * 4 + [{}], "events": []}
    run = play(node("a"), pod("web"), plugins=[late], latency={"binding": "1s"})
    assert run.pod("web").node == "a"


def test_a_search_that_ends_in_an_error_moves_the_start_past_what_it_examined():
    broken = {"nodes": [{"names": ["c"], "code": "Error"}]}
    flaky = {"name": "flaky", "filter": [broken, {}]}
    records = trace_of(*map(node, "abcd"), pod("web"), plugins=[flaky])
    first, second = (each.filtering.nodes.tolist() for each in records if type(each) is Attempt)
    assert (first, second) == ([0, 1, 2], [2, 3, 0, 1])


def test_the_report_follows_a_pod_whose_node_is_edited():
    moved = {"kind": "Pod", "name": "web", "merge": {"spec": {"nodeName": "b"}}}
    run = play(node("a"), node("b", cpu="100m"), pod("web"), steps=[{"at": "1s", "patch": moved}])
    assert run.pod("web").node == "b"
