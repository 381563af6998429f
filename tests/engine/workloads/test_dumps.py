"""A dump's workloads take over its pods, whatever else the dump lacks."""

import pytest

from tests.engine.workloads.driver import Run, pod, pod_spec, seconds, workload

HASH = "5d8f7c"


def dumped(obj, owner=None, **status):
    metadata = obj["metadata"]
    metadata["uid"] = f"uid-{metadata['name']}"
    if owner:
        kind, name = owner
        metadata["ownerReferences"] = [
            {"kind": kind, "name": name, "uid": f"uid-{name}", "controller": True}
        ]
    return obj | {"status": status}


def member(name, owner, node, created="2024-01-02T00:00:00Z", **labels):
    labels = {key.replace("_", "-"): value for key, value in labels.items()}
    made = pod(name, pod_spec(nodeName=node), labels=labels, creationTimestamp=created)
    return dumped(made, owner, phase="Running")


def dump():
    replica_set = workload("ReplicaSet", replicas=2)
    replica_set["metadata"]["name"] = f"web-{HASH}"
    replica_set["spec"]["selector"]["matchLabels"]["pod-template-hash"] = HASH
    of_set = ("ReplicaSet", f"web-{HASH}")
    return [
        dumped(pod("bystander", pod_spec(nodeName="n-0"))),
        dumped(workload("Deployment", replicas=2), replicas=2),
        dumped(replica_set, ("Deployment", "web"), replicas=2),
        *(
            member(f"web-{HASH}-{n}", of_set, f"n-{n}", app="web", pod_template_hash=HASH)
            for n in "01"
        ),
        dumped(workload("StatefulSet", "db"), replicas=1, updateRevision="db-77"),
        member("db-0", ("StatefulSet", "db"), "n-0", app="db", controller_revision_hash="db-77"),
        dumped(workload("DaemonSet", "agent"), currentNumberScheduled=2),
        *(
            member(
                f"agent-{n}",
                ("DaemonSet", "agent"),
                f"n-{n}",
                app="agent",
                controller_revision_hash="9b",
            )
            for n in "01"
        ),
        dumped(workload("Job", "train"), active=1),
        member("train-x", ("Job", "train"), "n-1", app="train"),
        dumped(workload("Job", "done"), conditions=[{"type": "Complete", "status": "True"}]),
    ]


def without(*kinds):
    return [o for o in dump() if o["kind"] not in kinds or o["metadata"]["name"] == "bystander"]


@pytest.mark.parametrize(
    "absent", [(), ("ReplicaSet",), ("Pod",), ("ReplicaSet", "Pod"), ("Deployment",)]
)
def test_no_pod_is_added_or_deleted(absent):
    run = Run(*without(*absent))
    assert (run.created(), run.terminated()) == ([], [])
    assert any("taken to be running" in m for m in run.notices()) == ("Pod" in absent)


@pytest.mark.parametrize("absent", [(), ("ReplicaSet",), ("Pod",), ("ReplicaSet", "Pod")])
def test_scaling_adds_only_the_difference(absent):
    steps = [
        {"at": "1s", "scale": {"kind": "Deployment", "name": "web", "replicas": 3}},
        {"at": "2s", "scale": {"kind": "StatefulSet", "name": "db", "replicas": 2}},
        {"at": "3s", "addNodes": {"name": "new", "count": 1}},
    ]
    made = Run(*without(*absent), steps=steps).created()
    assert [(at, name.partition("-")[0]) for at, name in made] == [
        (1, "web"),
        (2, "db"),
        (3, "agent"),
    ]


@pytest.mark.parametrize("absent", [(), ("ReplicaSet",), ("Pod",)])
def test_a_restart_replaces_every_pod(absent):
    kinds = {"web": "Deployment", "db": "StatefulSet", "agent": "DaemonSet"}
    steps = [{"rollout": {"kind": kind, "name": name}} for name, kind in kinds.items()]
    run = Run(*without(*absent), steps=steps)
    restarted = [
        p for p in run.pods if "kubectl.kubernetes.io/restartedAt" in p.metadata.annotations
    ]
    assert sorted(p.metadata.labels["app"] for p in restarted) == [
        "agent",
        "agent",
        "db",
        "web",
        "web",
    ]
    assert {p.name for p in run.pods} - {p.name for p in restarted} <= {"bystander", "train-x"}


def test_without_replica_sets_the_newest_pods_are_taken_to_be_current():
    older = member(
        "web-old-x",
        ("ReplicaSet", "web-old"),
        "n-0",
        "2024-01-01T00:00:00Z",
        app="web",
        pod_template_hash="old",
    )
    run = Run(*without("ReplicaSet"), older)
    assert (run.created(), run.terminated()) == ([], [(0, "web-old-x")])


def test_workloads_dumped_without_any_pod_make_theirs():
    assert seconds(Run(dumped(workload("Deployment", replicas=2), replicas=2)).created()) == [0, 0]


def test_losing_a_pod_whose_owner_is_absent_is_pointed_out():
    run = Run(*without("StatefulSet"), steps=[{"delete": {"kind": "Pod", "name": "db-0"}}])
    assert run.created() == []
    assert "does not replace" in run.notices("StatefulSet default/db")[0]
