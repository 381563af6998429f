"""What is not modelled is warned of, but only in a run where it could matter."""

import pytest

from tests.engine.volumes.cluster import (
    DRIVER,
    ZONE,
    Run,
    bound,
    claim,
    csi_node,
    delete,
    manifest,
    node,
    pod,
    storage_class,
    where,
    with_metadata,
)

STORAGE = "storage.k8s.io/v1"


@pytest.mark.parametrize(
    ("offered", "is_tracked", "warnings"),
    [("15Gi", True, 1), ("30Gi", True, 0), ("15Gi", False, 0)],
)
def test_provisioning_beyond_the_reported_capacity(offered, is_tracked, warnings):
    reported = {"storageClassName": "fast", "nodeTopology": {}, "capacity": offered}
    run = Run(
        node("a"),
        storage_class(),
        manifest("CSIDriver", DRIVER, STORAGE, spec={"storageCapacity": is_tracked}),
        manifest("CSIStorageCapacity", "pool", STORAGE, **reported),
        *(each for name in "xyz" for each in (claim(name), pod(name, name))),
    )
    assert len(run.raw("PersistentVolume")) == 3
    assert ["does not use up capacity" in each for each in run.warnings()] == [True] * warnings


def test_a_claim_deleted_under_a_pod():
    objects = node("a"), *bound("data"), pod("db", "data")
    step = delete("5s", "PersistentVolumeClaim", "data")
    (warning,) = Run(*objects, steps=[step]).warnings()
    assert "though Pod default/db uses it" in warning
    assert Run(*objects, steps=[delete("1s", "Pod", "db"), step]).warnings() == []


@pytest.mark.parametrize(
    ("csi_zone", "migrated", "warnings"),
    [("b", "kubernetes.io/gce-pd", 1), ("a", "kubernetes.io/gce-pd", 0), ("b", "", 0)],
)
def test_an_in_tree_volume_whose_translation_would_reach_other_nodes(csi_zone, migrated, warnings):
    volume, wanted = bound("data", where(ZONE, "a"))
    volume["spec"] |= {"csi": None, "gcePersistentDisk": {"pdName": "data"}}
    marks = {"storage.alpha.kubernetes.io/migrated-plugins": migrated}
    run = Run(
        with_metadata(node("a"), labels={ZONE: "a", "topology.gke.io/zone": csi_zone}),
        with_metadata(csi_node("a"), annotations=marks),
        volume,
        wanted,
        pod("db", "data"),
    )
    assert ["is not translated" in each for each in run.warnings()] == [True] * warnings
