import pytest

from tests.engine.workloads.driver import Run, budget, pod, pod_spec, seconds, taint_step, workload

OUT = {"key": "out", "effect": "NoExecute"}
ON_FIRST = {"nodeName": "n-0"}


def tolerating(seconds, **fields):
    return pod_spec(
        tolerations=[{**OUT, "operator": "Exists", "tolerationSeconds": seconds}], **fields
    )


def web_pod(name, **status):
    return pod(name, pod_spec(**ON_FIRST), labels={"app": "web"}) | {"status": status}


def drain_all_to_a_new_node(**options):
    add = {"at": "99s", "addNodes": {"name": "new", "count": 1}}
    return [add, {"at": "100s", "drain": {"name": "n-0", **options}}]


def test_a_drain_goes_at_the_pace_at_which_replacements_become_ready():
    web = workload("Deployment", replicas=3), budget(maxUnavailable=1)
    run = Run(*web, nodes=1, latency={"startUp": "12s"}, steps=drain_all_to_a_new_node())
    assert seconds(run.terminated()) == [100, 115, 130]
    assert run.notices() == []
    assert run.notices("Node n-0", "info")[-1] == "The drain finished after 1m0s."


def test_a_drain_that_cannot_finish_names_the_budget_and_the_pods():
    run = Run(web_pod("a"), budget(minAvailable=1), steps=drain_all_to_a_new_node())
    assert run.terminated() == []
    assert run.notices("Node n-0") == [
        "Nothing replaces default/a: kubectl drain would ask for --force.",
        "The drain is held up: PodDisruptionBudget default/web allows no disruption "
        "(1 healthy, 1 required), which holds default/a.",
    ]


def test_a_drain_that_has_timed_out_evicts_no_more():
    relax = {"at": "200s", "delete": {"kind": "PodDisruptionBudget", "name": "web"}}
    run = Run(
        web_pod("a"), budget(minAvailable=1), steps=[*drain_all_to_a_new_node(timeout="1m"), relax]
    )
    assert run.terminated() == []
    assert run.notices("Node n-0")[-1].startswith("The drain timed out after 1m0s: PodDisruption")


@pytest.mark.parametrize(("policy", "gone"), [("IfHealthyBudget", []), ("AlwaysAllow", ["b"])])
def test_an_unhealthy_pod_is_evicted_as_the_policy_says(policy, gone):
    sick = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
    falls_ill = {"at": "150s", "patch": {"kind": "Pod", "name": "b", "merge": sick}}
    guard = budget(minAvailable=2, unhealthyPodEvictionPolicy=policy)
    run = Run(web_pod("a"), web_pod("b"), guard, steps=[*drain_all_to_a_new_node(), falls_ill])
    assert [name for _, name in run.terminated()] == gone


def test_a_given_status_holds_until_a_matching_pod_changes():
    steps = [{"at": "1s", "create": pod("other")}, {"at": "2s", "create": web_pod("b")}]
    run = Run(web_pod("a"), budget(minAvailable=1, status={"disruptionsAllowed": 7}), steps=steps)
    versions = run.versions("PodDisruptionBudget")
    assert [(v.at_ms, v.body["status"]["disruptionsAllowed"]) for v in versions] == [
        (0, 7),
        (2000, 1),
    ]


def test_no_execute_evicts_when_the_toleration_runs_out_unless_it_is_lifted():
    pods = [pod(f"for-{n}", tolerating(n, **ON_FIRST)) for n in (20, 90, None)]
    pods[-1]["metadata"]["name"] = "for-ever"
    steps = [taint_step("10s", "n-0", OUT), taint_step("60s", "n-0")]
    run = Run(pod("at-once", pod_spec(**ON_FIRST)), *pods, steps=steps)
    assert run.terminated() == [(10, "at-once"), (30, "for-20")]


@pytest.mark.parametrize(
    "pods", [tolerating(10), pod_spec(**ON_FIRST, terminationGracePeriodSeconds=0)]
)
def test_a_run_ends_although_replacements_keep_returning_to_be_evicted(pods):
    run = Run(workload("Deployment", pods=pods), nodes=1, steps=[taint_step("1s", "n-0", OUT)])
    assert any("keep returning to n-0" in message for message in run.notices())


def test_the_pods_of_a_failed_zone_are_replaced_after_five_minutes_and_never_confirmed_gone():
    run = Run(workload("Deployment", replicas=2), steps=[{"at": "10s", "fail": {"zone": "a"}}])
    assert seconds(run.created()) == [0, 0, 310]
    assert sorted((p.node_name, p.is_terminating) for p in run.pods) == [
        ("n-0", True),
        ("n-1", False),
        ("n-1", False),
    ]


def test_a_node_that_recovers_in_time_keeps_its_pods():
    steps = [{"at": "10s", "fail": {"name": "n-0"}}, {"at": "200s", "recover": {"name": "n-0"}}]
    run = Run(web_pod("a"), budget(minAvailable=1), steps=steps)
    healthy = [v.body["status"]["currentHealthy"] for v in run.versions("PodDisruptionBudget")[1:]]
    assert (run.terminated(), healthy) == ([], [1, 0, 1])


@pytest.mark.parametrize(
    ("remedy", "second"),
    [
        ({"kind": "Node", "name": "n-0"}, 1060),
        ({"kind": "Pod", "name": "web-0", "gracePeriodSeconds": 0}, 1000),
    ],
)
def test_a_stateful_pod_on_a_failed_node_is_replaced_only_once_it_is_removed(remedy, second):
    steps = [{"at": "10s", "fail": {"name": "n-0"}}, {"at": "1000s", "delete": remedy}]
    assert seconds(Run(workload("StatefulSet"), nodes=1, steps=steps).created()) == [0, second]
