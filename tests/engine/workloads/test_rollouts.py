import copy

import pytest

from core.engine.errors import InputError
from core.engine.trace.records import Operation
from tests.engine.workloads.driver import Run, pod, pod_spec, seconds, workload

SLOW = {"startUp": "10s"}


def rollout(kind="Deployment", at="100s", **change):
    return {"at": at, "rollout": {"kind": kind, "name": "web", **change}}


def extremes(run, after_ms):
    """The most live pods and the fewest ready ones at any point of the trace."""
    live, ready, most, fewest = set(), set(), 0, 10**9
    for version in run.versions():
        body = version.body
        is_live = version.operation is not Operation.DELETE
        is_live &= "deletionTimestamp" not in body["metadata"]
        is_ready = is_live and body.get("status", {}).get("phase") == "Running"
        (live.add if is_live else live.discard)(version.pod)
        (ready.add if is_ready else ready.discard)(version.pod)
        if version.at_ms >= after_ms:
            most, fewest = max(most, len(live)), min(fewest, len(ready))
    return most, fewest


@pytest.mark.parametrize(
    ("limits", "most", "fewest"),
    [
        ({}, 13, 8),
        ({"maxSurge": 0, "maxUnavailable": 3}, 10, 7),
        ({"maxSurge": "50%", "maxUnavailable": 0}, 15, 10),
        ({"maxSurge": 0, "maxUnavailable": "1%"}, 10, 9),
    ],
)
def test_a_rolling_update_goes_to_its_limits_and_no_further(limits, most, fewest):
    web = workload("Deployment", replicas=10, strategy={"rollingUpdate": limits})
    run = Run(web, latency=SLOW, steps=[rollout(images={"main": "v2"})])
    assert extremes(run, after_ms=100_000) == (most, fewest)
    assert [each.spec.containers[0].image for each in run.pods] == ["v2"] * 10


def test_a_large_set_rolls_out_one_pod_at_a_time():
    limits = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    web = workload("Deployment", pods=pod_spec("1m"), replicas=130, strategy=limits)
    run = Run(web, latency=SLOW, steps=[rollout()])
    assert extremes(run, after_ms=100_000) == (131, 130)
    assert len(run.terminated()) == len(run.pods) == 130


def test_min_ready_seconds_paces_a_rollout():
    limits = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}
    web = workload("Deployment", replicas=3, minReadySeconds=7, strategy=limits)
    assert seconds(Run(web, latency=SLOW, steps=[rollout()]).terminated()) == [117, 134, 151]


def test_recreate_waits_for_the_old_pods_to_be_gone():
    run = Run(workload("Deployment", replicas=2, strategy={"type": "Recreate"}), steps=[rollout()])
    assert seconds(run.created()) == [0, 0, 130, 130]


def test_a_change_of_environment_alone_rolls_out_and_the_same_manifest_does_not():
    web = workload("Deployment")
    web["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "MODE", "value": "one"}]
    spelt_out, changed = copy.deepcopy(web), copy.deepcopy(web)
    spelt_out["spec"]["template"]["spec"] |= {
        "restartPolicy": "Always",
        "dnsPolicy": "ClusterFirst",
    }
    spelt_out["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = 0.1
    changed["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"] = "two"
    run = Run(web, steps=[{"at": "1s", "apply": spelt_out}, {"at": "2s", "apply": changed}])
    assert seconds(run.created()) == [0, 2]


def test_rolling_back_reuses_the_old_set_and_history_is_bounded():
    images = ["v2", "v1", "v3", "v4"]
    steps = [rollout(at=f"{n}m", images={"main": image}) for n, image in enumerate(images, 1)]
    run = Run(workload("Deployment", revisionHistoryLimit=1), steps=steps)
    assert seconds(run.created("ReplicaSet")) == [0, 60, 180, 240]
    assert run.store.count("ReplicaSet") == 2


def test_the_template_hash_reaches_match_label_keys():
    spread = {
        "maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname",
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {},
        "matchLabelKeys": ["pod-template-hash"],
    }
    (made,) = Run(workload("Deployment", pods=pod_spec(topologySpreadConstraints=[spread]))).pods
    (narrowing,) = made.spec.topology_spread_constraints[0].label_selector.match_expressions
    assert narrowing.values == (made.metadata.labels["pod-template-hash"],)
    assert made.name.startswith(f"web-{narrowing.values[0]}-")


def test_deletion_cost_decides_among_ready_pods():
    def costing(name, cost):
        annotations = {"controller.kubernetes.io/pod-deletion-cost": cost}
        return pod(name, pod_spec(nodeName="n-0"), labels={"app": "web"}, annotations=annotations)

    pods = [costing("a", "5"), costing("b", "-3"), costing("c", "9")]
    run = Run(*pods, workload("ReplicaSet", replicas=2))
    assert [each.name for each in run.pods] == ["a", "c"]


def test_a_stateful_set_starts_upwards_and_rolls_and_shrinks_downwards():
    shrink = {"at": "300s", "scale": {"kind": "StatefulSet", "name": "web", "replicas": 1}}
    run = Run(
        workload("StatefulSet", replicas=3), latency=SLOW, steps=[rollout("StatefulSet"), shrink]
    )
    assert run.created()[:3] == [(0, "web-0"), (10, "web-1"), (20, "web-2")]
    assert run.terminated() == [
        *[(100, "web-2"), (140, "web-1"), (180, "web-0")],
        *[(300, "web-2"), (330, "web-1")],
    ]


@pytest.mark.parametrize(
    ("policy", "left"), [("Retain", ["d-web-0", "d-web-1"]), ("Delete", ["d-web-0"])]
)
def test_claims_follow_the_retention_policy(policy, left):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    web = workload(
        "StatefulSet",
        replicas=2,
        podManagementPolicy="Parallel",
        volumeClaimTemplates=[{"metadata": {"name": "d"}, "spec": claim}],
        persistentVolumeClaimRetentionPolicy={"whenScaled": policy},
    )
    run = Run(
        web, steps=[{"at": "1s", "scale": {"kind": "StatefulSet", "name": "web", "replicas": 1}}]
    )
    assert [each.name for each in run.store.all("PersistentVolumeClaim")] == left
    assert run.pods[0].spec.volumes[0].persistent_volume_claim.claim_name == "d-web-0"


def test_a_stateful_set_waits_for_a_stranger_to_give_up_its_name():
    leave = {"at": "5s", "delete": {"kind": "Pod", "name": "web-0", "gracePeriodSeconds": 0}}
    run = Run(pod("web-0"), workload("StatefulSet"), steps=[leave])
    assert run.created() == [(5, "web-0")]
    assert "a pod that it does not own" in run.notices("StatefulSet default/web")[0]


def test_a_daemon_set_rolls_one_node_at_a_time():
    run = Run(workload("DaemonSet"), nodes=3, latency=SLOW, steps=[rollout("DaemonSet")])
    assert seconds(run.terminated()) == [100, 140, 180]
    assert sorted(each.node_name for each in run.pods) == ["n-0", "n-1", "n-2"]


def test_pods_that_admission_refuses_are_made_once_it_accepts_them():
    head = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    later = {"at": "9s", "create": {**head, "metadata": {"name": "gold"}, "value": 7}}
    run = Run(workload("ReplicaSet", pods=pod_spec(priorityClassName="gold")), steps=[later])
    assert "no such PriorityClass" in run.notices("ReplicaSet default/web")[0]
    assert (seconds(run.created()), run.pods[0].spec.priority) == ([9], 7)


def test_replicas_beyond_the_limit_are_refused_before_any_is_made():
    huge = {"kind": "Deployment", "name": "web", "merge": {"spec": {"replicas": 2_000_000_000}}}
    with pytest.raises(InputError, match=r"Deployment default/web.*SCHEDVIZ_MAX_OBJECTS"):
        Run(workload("Deployment"), steps=[{"patch": huge}])


def test_a_pods_own_index_reaches_match_label_keys():
    term = {
        "topologyKey": "kubernetes.io/hostname",
        "labelSelector": {},
        "matchLabelKeys": ["apps.kubernetes.io/pod-index"],
    }
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    run = Run(workload("StatefulSet", pods=pod_spec(affinity=apart), replicas=2), nodes=1)
    assert [each.node_name for each in run.pods] == ["n-0", "n-0"]
