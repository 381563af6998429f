"""An event about one claim asks only the pods that use it, however many are waiting."""

import pytest

from core.engine.scheduler.queue import pool
from core.engine.trace.records import Event, Skipped
from tests.engine.devices.objects import GPU, TEMPLATE, stamped
from tests.engine.volumes.cluster import Run, bound, claim, delete, node, pod
from tests.support.manifests import create

WAITING = [pod(f"db-{index}", f"data-{index}") for index in range(20)]


@pytest.fixture
def asked(monkeypatch):
    names, ask = [], pool.ask

    def counting(entry, *rest):
        names.append(entry.pod.name)
        return ask(entry, *rest)

    monkeypatch.setattr(pool, "ask", counting)
    return names


def events(run, label):
    return [record for record in run.records if isinstance(record, Event) and record.label == label]


def test_a_new_claim_is_offered_to_its_pod_alone(asked):
    steps = [create("1s", each) for each in bound("data-7")]
    run = Run(node("only"), *WAITING, steps=steps, until="2s")
    assert asked == ["db-7"]
    assert run.pod("db-7").node_name
    (event,) = events(run, "PersistentVolumeClaimAdd")
    assert event.skipped == (
        Skipped("VolumeRestrictions", "the pod does not use this claim", None),
    )


def test_the_deletion_of_an_unrelated_pod_asks_nobody(asked):
    steps = [delete("1s", "Pod", "other")]
    run = Run(node("only"), pod("other", nodeName="only"), *WAITING, steps=steps, until="2s")
    assert not asked
    assert "none of the pod's disks" in events(run, "AssignedPodDelete")[0].skipped[0].why


def test_without_hints_every_claim_wakes_every_pod():
    steps, features = [create("1s", claim("unrelated"))], {"queueingHints": False}
    run = Run(node("only"), *WAITING, steps=steps, features=features, until="2s")
    assert events(run, "PersistentVolumeClaimAdd")[0].woken == len(WAITING)


def test_a_generated_device_claim_is_offered_to_its_owner_alone(asked):
    waiting = [stamped(f"job-{index}") for index in range(20)]
    Run(node("only"), GPU, TEMPLATE, *waiting, steps=[create("1s", stamped("late"))], until="2s")
    assert asked == ["late"]
