import pytest

from tests.engine.volumes.cluster import (
    DRIVER,
    HOST,
    LOCAL,
    ZONE,
    Run,
    bound,
    claim,
    csi_node,
    node,
    pod,
    storage_class,
    volume,
    where,
    with_metadata,
)
from tests.support.manifests import manifest

STORAGE = "storage.k8s.io/v1"
ZONE_B = [{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}]
LABELLED = with_metadata(bound("data")[0], labels={ZONE: "b__c"})
TRACKED = manifest("CSIDriver", DRIVER, STORAGE, spec={"storageCapacity": True})
ROOM = manifest(
    "CSIStorageCapacity", "room", STORAGE, storageClassName="fast", nodeTopology={}, capacity="5Gi"
)


@pytest.mark.parametrize(
    ("objects", "fact"),
    [
        ([], "PersistentVolumeClaim default/data does not exist"),
        ([claim("data")], "claim default/data is not bound: StorageClass fast does not exist"),
        (
            bound("data", where(ZONE, "b")),
            f"claim default/data is bound to volume data-pv, which needs a node with {ZONE}=b",
        ),
        (
            [LABELLED, bound("data")[1]],
            f"claim default/data is bound to volume data-pv, which is labelled {ZONE} in (b,c); "
            "the node has a",
        ),
        (
            [*bound("data", mode="ReadWriteOncePod"), pod("holder", "data", nodeName="only")],
            "claim default/data is ReadWriteOncePod, and pod default/holder on only has it",
        ),
        (
            [*bound("data"), *bound("old"), csi_node("only", 1), pod("a", "old", nodeName="only")],
            f"{DRIVER} has attached 1 of at most 1 volumes, and the pod adds 1",
        ),
        (
            [LOCAL, claim("data", "local"), volume("tiny", size=2, reach=where(HOST, "only"))],
            "claim default/data needs 10Gi of class local, which has no provisioner; "
            "the largest free volume that the node reaches has 2Gi",
        ),
        (
            [storage_class(allowedTopologies=ZONE_B), claim("data")],
            f"claim default/data needs 10Gi of class fast, which provisions only where {ZONE}=b; "
            "the node reaches no free volume of the class",
        ),
        (
            [storage_class(), TRACKED, ROOM, claim("data")],
            f"claim default/data needs 10Gi of class fast, and {DRIVER} can make at most 5Gi for "
            "the node",
        ),
    ],
)
def test_a_rejection_has_its_facts(objects, fact):
    run = Run(node("only"), *objects, pod("db", "data"), until="1s")
    assert run.facts("db", "only")[0] == fact


def test_a_disk_conflict_names_the_pod_in_the_way():
    disks = [{"name": "disk", "gcePersistentDisk": {"pdName": "pd"}}]
    run = Run(node("only"), pod("holder", volumes=disks, nodeName="only"), pod("db", volumes=disks))
    assert run.facts("db", "only") == ["pod default/holder uses GCE disk pd"]
