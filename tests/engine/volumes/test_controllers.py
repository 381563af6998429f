"""What the recorded cases cannot show: the recorder has no provisioner and no garbage collector."""

import pytest

from core.engine.errors import InputError
from tests.engine.volumes.cluster import (
    DRIVER,
    HOST,
    LOCAL,
    ZONE,
    Run,
    bound,
    claim,
    csi_node,
    delete,
    dumped,
    node,
    plugin_args,
    pod,
    storage_class,
    volume,
    where,
    with_metadata,
)
from tests.support.manifests import create

NODES = [node("small", "a"), node("large", "b", "16")]
TIMED_OUT = 'running PreBind plugin "VolumeBinding": binding volumes: context deadline exceeded'


def reach_of_the_volume(run):
    (made,) = run.raw("PersistentVolume").values()
    return made["spec"].get("nodeAffinity", {}).get("required")


def test_a_waiting_claim_is_provisioned_in_the_zone_of_its_pod_and_binding_takes_a_second():
    run = Run(*NODES, storage_class(), claim("data"), pod("db", "data"))
    assert run.results() == [(1, "Scheduled")]
    assert reach_of_the_volume(run) == where(ZONE, "b")
    assert run.raw("PersistentVolumeClaim")["data"]["status"]["phase"] == "Bound"


@pytest.mark.parametrize(("keys", "reach"), [([HOST], where(HOST, "large")), ([], None)])
def test_the_csi_node_says_how_far_a_new_volume_reaches(keys, reach):
    driver = csi_node("large", keys=keys)
    run = Run(*NODES, driver, storage_class(), claim("data"), pod("db", "data"))
    assert reach_of_the_volume(run) == reach


def test_an_immediate_volume_is_made_before_the_pod_is_tried_and_decides_its_zone():
    allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": ["a"]}]}]
    zonal = storage_class(mode="Immediate", allowedTopologies=allowed)
    run = Run(*NODES, zonal, claim("data"), pod("db", "data"))
    assert run.results() == [(0, "Scheduled")]
    assert run.pod("db").node_name == "small"


def test_a_claim_that_a_dump_shows_as_pending_is_provisioned_only_on_request():
    objects = [*NODES, storage_class(mode="Immediate"), dumped(claim("data")), pod("db", "data")]
    held_up = Run(*objects)
    assert not held_up.pod("db").node_name
    assert any(f"add {DRIVER} to `provisioners`" in warning for warning in held_up.warnings())
    assert Run(*objects, provisioners=[DRIVER]).pod("db").node_name == "large"


def test_binding_times_out_after_ten_minutes_and_the_run_still_ends():
    run = Run(*NODES, storage_class(), dumped(claim("data")), pod("db", "data"))
    assert run.results()[0] == (600, TIMED_OUT)
    assert len(run.results()) < 10


def test_a_timed_out_pod_comes_back_to_the_selected_node_when_the_volume_appears():
    made = volume("made", "fast")
    made["spec"]["claimRef"] = {"namespace": "default", "name": "data"}
    objects = [*NODES, storage_class(), dumped(claim("data")), pod("db", "data")]
    config = plugin_args("VolumeBinding", bindTimeoutSeconds=5)
    run = Run(*objects, config=config, steps=[create("9s", made)])
    assert run.results() == [(5, TIMED_OUT), (9, "Scheduled")]


def test_a_volume_reserved_for_a_pod_that_is_then_refused_goes_to_the_next():
    refuse = {
        "name": "refuse",
        "podSelector": {"matchLabels": {"refused": "yes"}},
        "permit": [{"code": "Unschedulable", "reason": "no"}],
    }
    claims = [claim("one", "local"), claim("two", "local")]
    pods = [pod("a", "one", labels={"refused": "yes"}), pod("b", "two")]
    run = Run(*NODES, LOCAL, volume("disk"), *claims, *pods, plugins=[refuse], until="5s")
    assert run.raw("PersistentVolume")["disk"]["spec"]["claimRef"]["name"] == "two"


def test_a_reserved_volume_is_not_offered_again_while_binding_takes_time():
    claims = [claim("one", "local"), claim("two", "local")]
    pods = [pod("a", "one"), pod("b", "two")]
    run = Run(*NODES, LOCAL, volume("disk"), *claims, *pods, latency={"binding": "3s"}, until="9s")
    assert "didn't find available persistent volumes" in run.results()[0][1]
    assert run.pod("a").node_name and not run.pod("b").node_name


def test_a_waiting_immediate_claim_binds_as_soon_as_a_volume_suits_it():
    steps = [create("1s", volume("tiny", "", size=1)), create("2s", volume("ample", ""))]
    run = Run(*NODES, claim("data", ""), pod("db", "data"), steps=steps)
    assert run.results()[-1] == (2, "Scheduled")
    assert run.raw("PersistentVolumeClaim")["data"]["spec"]["volumeName"] == "ample"


def test_a_claim_without_a_class_gets_a_default_that_appears_later():
    mark = {"storageclass.kubernetes.io/is-default-class": "true"}
    steps = [create("4s", with_metadata(storage_class(mode="Immediate"), annotations=mark))]
    run = Run(*NODES, claim("data", None), pod("db", "data"), steps=steps)
    assert run.results()[-1] == (4, "Scheduled")


def ephemeral(spec):
    return pod(
        "db", volumes=[{"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": spec}}}]
    )


@pytest.mark.parametrize(("policy", "phases"), [("Delete", []), ("Retain", ["Released"])])
def test_an_ephemeral_claim_goes_with_its_pod(policy, phases):
    objects = [*NODES, storage_class(reclaimPolicy=policy), ephemeral(claim("any")["spec"])]
    run = Run(*objects, steps=[delete("5s", "Pod", "db")])
    assert run.results() == [(1, "Scheduled")]
    assert not run.raw("PersistentVolumeClaim")
    assert [each["status"]["phase"] for each in run.raw("PersistentVolume").values()] == phases


def test_a_faulty_ephemeral_template_names_the_pod_and_the_field():
    with pytest.raises(InputError, match=r"Pod default/db.*volumeClaimTemplate\.spec.*resources"):
        Run(*NODES, ephemeral({"accessModes": ["ReadWriteOnce"]}))


def test_what_a_dump_leaves_out_is_unknown_and_is_not_made_up():
    no_claim = Run(*NODES, dumped(pod("db", "data")))
    assert "PersistentVolumeClaim default/data is unknown" in no_claim.facts("db", "small")[0]
    no_volume = Run(*NODES, dumped(bound("data")[1]), dumped(pod("db", "data")))
    assert "PersistentVolume data-pv is unknown" in no_volume.facts("db", "small")[0]
    assert "status" not in no_volume.raw("PersistentVolumeClaim")["data"]
    no_ephemeral = Run(*NODES, storage_class(), dumped(ephemeral(claim("any")["spec"])))
    assert not no_ephemeral.raw("PersistentVolumeClaim")


def test_a_dumped_volume_is_not_released_for_a_claim_that_the_dump_leaves_out():
    held = {**dumped(volume("disk")), "status": {"phase": "Bound"}}
    held["spec"]["claimRef"] = {"namespace": "elsewhere", "name": "data", "uid": "unseen"}
    assert Run(*NODES, held).raw("PersistentVolume")["disk"]["status"] == {"phase": "Bound"}
