import statistics

import pytest

from core.engine.errors import InputError
from core.engine.trace.records import Operation, StepApplied
from tests.engine.workloads.driver import Run, pod, pod_spec, seconds, workload


def arriving(count, manifest=None, **arrivals):
    return [{"at": "10s", "count": count, "create": manifest or pod("p"), "arrivals": arrivals}]


def test_arrivals_keep_their_rate_and_lifetimes_count_from_the_start():
    run = Run(nodes=1, steps=arriving(3, pod("p", pod_spec("2")), perSecond=0.5, lifetime="1m"))
    assert run.created() == [(10, "p-0"), (12, "p-1"), (14, "p-2")]
    assert run.finished() == [(70, "p-0"), (72, "p-1"), (130, "p-2")]


def test_random_arrivals_follow_the_seed_and_keep_their_means():
    steps = arriving(300, perSecond=2, lifetime="5s", random=True)
    first, again, other = (Run(steps=steps, seed=seed) for seed in (1, 1, 2))
    assert first.created() == again.created() != other.created()
    ends = {name: second for second, name in first.finished()}
    lifetimes = [ends[name] - second for second, name in first.created()]
    assert first.created()[-1][0] - 10 == pytest.approx(150, rel=0.2)
    assert statistics.mean(lifetimes) == pytest.approx(5, rel=0.2)
    assert statistics.stdev(lifetimes) == pytest.approx(5, rel=0.3)


def test_a_workload_that_arrives_is_deleted_after_its_lifetime():
    run = Run(steps=arriving(2, workload("Job"), perSecond=1, lifetime="20s"))
    assert (seconds(run.terminated()), run.pods) == ([30, 31], [])


def test_a_node_group_grows_from_its_last_node():
    gone = {"delete": {"kind": "Node", "name": "n-1"}}
    run = Run(steps=[gone, {"addNodes": {"name": "n", "count": 2}}])
    assert [node.name for node in run.store.all("Node")] == ["n-0", "n-2", "n-3"]


def test_cordon_keeps_pods_off_until_uncordon_lifts_the_taint_too():
    steps = [
        {"at": "1s", "cordon": {"selector": {}}},
        {"at": "2s", "create": pod("p")},
        {"at": "9s", "uncordon": {"zone": "b"}},
    ]
    run = Run(steps=steps)
    assert run.first_seen(lambda body: body["spec"].get("nodeName") == "n-1") == [(9, "p")]
    assert [len(node.spec.taints) for node in run.store.all("Node")] == [1, 0]
    assert [r.summary for r in run.records if isinstance(r, StepApplied)] == [
        "Cordon 2 nodes matching <everything>",
        "Create Pod default/p",
        "Uncordon zone b (1 node)",
    ]


def test_delete_by_selector_stays_in_its_namespace():
    web = {"labels": {"app": "web"}}
    step = {"delete": {"kind": "Pod", "selector": {"matchLabels": {"app": "web"}}}}
    run = Run(pod("a", **web), pod("b"), pod("c", namespace="other", **web), steps=[step])
    assert [each.name for each in run.pods] == ["b", "c"]


def test_a_selector_that_matches_nothing_is_pointed_out():
    run = Run(steps=[{"drain": {"selector": {"matchLabels": {"pool": "gpu"}}}}])
    assert run.notices() == ["A step selects pool=gpu, which no Node matches."]


def test_apply_creates_then_replaces_the_spec_but_keeps_replicas_that_it_leaves_out():
    stuck = workload("Deployment", pods=pod_spec(nodeSelector={"pool": "none"}), replicas=3)
    run = Run(steps=[{"at": "1s", "apply": stuck}, {"at": "2s", "apply": workload("Deployment")}])
    assert [v.operation for v in run.versions("Deployment")] == [Operation.ADD, Operation.UPDATE]
    assert [bool(each.node_name) for each in run.pods] == [True] * 3


def test_a_workload_deleted_and_made_again_gets_new_pods():
    steps = [{"at": "1s", "delete": {"kind": "StatefulSet", "name": "web"}}]
    run = Run(
        workload("StatefulSet"), steps=[*steps, {"at": "1s", "create": workload("StatefulSet")}]
    )
    assert run.created() == [(0, "web-0"), (31, "web-0")]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({}, r"steps\[0\].*exactly one of create, apply"),
        ({"cordon": {"name": "n-0"}, "drain": {"name": "n-0"}}, "found cordon and drain"),
        ({"drain": {}}, r"drain.*exactly one of name, zone, selector"),
        ({"drain": {"selector": {"pool": "a"}}}, r"drain\.selector.*pool"),
        ({"drain": {"name": "n-9"}}, r"steps\[0\]\.drain\.name: no Node.*n-9"),
        ({"fail": {"zone": "c"}}, r"fail\.zone.*the zones are a, b"),
        ({"scale": {"kind": "Pod", "name": "web", "replicas": 1}}, r"scale\.kind.*Pod"),
        ({"scale": {"kind": "Deployment", "name": "web", "replicas": -1}}, r"replicas.*-1"),
        (
            {"rollout": {"kind": "Deployment", "name": "web", "images": {"x": "v"}}},
            "there are main",
        ),
        ({"rollout": {"kind": "Deployment", "name": "web", "template": {"spec": None}}}, "spec"),
        (
            {
                "rollout": {
                    "kind": "Deployment",
                    "name": "web",
                    "images": {"main": "v"},
                    "template": {"spec": {"containers": [3]}},
                }
            },
            "containers",
        ),
        ({"count": 2, "cordon": {"name": "n-0"}}, "goes with `create` only"),
        ({"create": pod("p"), "arrivals": {"perSecond": 1}}, "needs `create` and `count`"),
        ({"create": pod("p"), "count": 2, "arrivals": {"perSecond": 0}}, "perSecond"),
        ({"create": pod("p", annotations={"schedviz/run-time": "soon"})}, "run-time.*soon"),
        ({"create": workload("StatefulSet", volumeClaimTemplates=[{"spec": {}}])}, "metadata.name"),
        ({"addNodes": {"name": "n", "count": 10**9}}, "SCHEDVIZ_MAX_OBJECTS"),
        (
            {"create": workload("Deployment", "x", strategy={"rollingUpdate": {"maxSurge": "a"}})},
            "maxSurge",
        ),
    ],
)
def test_a_bad_step_is_refused_with_its_field(step, message):
    with pytest.raises(InputError, match=message):
        Run(workload("Deployment"), steps=[step])


def test_deleting_a_namespace_deletes_what_is_in_it():
    web = workload("Deployment")
    web["metadata"]["namespace"] = "shop"
    step = {"at": "1s", "delete": {"kind": "Namespace", "name": "shop"}}
    run = Run(web, pod("a", namespace="shop"), pod("b"), steps=[step])
    assert [each.name for each in run.pods] == ["b"]


def test_a_cordon_can_lift_itself():
    steps = [
        {"at": "1s", "cordon": {"name": "n-0", "for": "20s"}},
        {"at": "2s", "create": pod("p")},
    ]
    run = Run(nodes=1, steps=steps)
    assert run.first_seen(lambda body: "nodeName" in body["spec"]) == [(21, "p")]
