import pytest

from core.engine.scenario.agreement import cluster_message, compare_messages
from tests.engine.inputs.samples import deployment, dumped, load, node, notes, only, pod, scenario
from tests.engine.inputs.test_admission import claim
from tests.support.manifests import manifest

NODE = dumped(node())
WITH_CLAIM = pod(volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "logs"}}])


def snapshot(**facts):
    return {"apiVersion": "schedviz/v1", "kind": "Snapshot", **facts}


def test_a_claim_is_unknown_only_where_the_dump_says_nothing_of_claims():
    loaded = load(NODE, dumped(WITH_CLAIM))
    assert loaded.unknown_claims == {("PersistentVolumeClaim", "default/logs")}
    assert "PersistentVolumeClaim" in loaded.report.missing
    assert "Unknown rather than missing" in notes(loaded)
    [own] = [note.message for note in loaded.notes if note.subject == "Pod default/web"]
    assert "is unknown: the dump does not include PersistentVolumeClaim default/logs" in own
    for known in (dumped(claim()), snapshot(listed=["PersistentVolumeClaim"])):
        assert not load(NODE, dumped(WITH_CLAIM), known).unknown_claims
    assert not load(NODE, WITH_CLAIM).unknown_claims


def test_a_dump_of_few_namespaces_is_pointed_out():
    pods = [dumped(pod(name, {"namespace": name})) for name in "abc"]
    spaces = [dumped(manifest("Namespace", name)) for name in "abc"]
    assert "pods of a and b only" in notes(load(NODE, *pods[:2]))
    assert "pods of a and b only" in notes(load(NODE, *pods[:2], *spaces))
    assert "holds no pods" in notes(load(NODE))
    assert "emptier" not in notes(load(NODE, *pods))
    assert "emptier" not in notes(load(NODE, *pods[:2], *spaces[:2]))


def test_a_written_scenario_needs_no_notes():
    assert load(node(), pod(), deployment()).notes == []


def test_a_dump_says_that_its_history_is_simulated():
    assert "no queue history" in notes(load(NODE, dumped(pod())))


def test_other_schedulers():
    batch = deployment(schedulerName="volcano")
    assert "no profile here: volcano. They are left alone" in notes(load(node(), batch))
    assert "under the first profile" in notes(
        load(node(), batch, scenario(otherSchedulers="schedule"))
    )


def test_the_clusters_version():
    def running(version, *more):
        return notes(load(dumped(node(status={"nodeInfo": {"kubeletVersion": version}})), *more))

    assert "runs Kubernetes 1.29" in running("v1.29.3-eks-1")
    assert "runs Kubernetes" not in running("v1.34.0")
    assert "runs Kubernetes" not in running("v1.33.1", snapshot(serverVersion="v1.34.3"))


def test_absent_nodes():
    assert not load(deployment()).has_nodes
    assert "The input has no nodes" in notes(load(deployment()))
    assert load(scenario({"at": "1s", "create": node()})).has_nodes
    assert load(scenario({"addNodes": {"name": "n", "count": 1}})).has_nodes
    assert "nodes of 1 running pod: gone" in notes(load(node(), pod(nodeName="gone")))


def test_classes_are_worked_out_from_dumped_pods():
    old = dumped(pod("old", priorityClassName="batch", priority=-5, preemptionPolicy="Never"))
    loaded = load(NODE, pod("new", priorityClassName="batch"), old)
    assert [each.spec.priority for each in loaded.objects if each.kind == "Pod"] == [-5, -5]
    assert "Worked out from the pods that use them: PriorityClass batch" in notes(loaded)


def test_the_clusters_own_message_survives():
    condition = {"type": "PodScheduled", "status": "False", "message": "0/1 nodes are available"}
    loaded = load(dumped(pod(status={"conditions": [condition]})))
    assert cluster_message(only(loaded, "Pod")) == "0/1 nodes are available"


OURS = (
    "0/6 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, "
    "2 node(s) had untolerated taint(s), 3 Insufficient cpu. no new claims to deallocate, "
    "preemption: 0/6 nodes are available: 6 Preemption is not helpful for scheduling."
)
IN_1_18 = (
    "0/6 nodes are available: 1 node(s) didn't match node selector, 1 node(s) had taint {a: b}, "
    "that the pod didn't tolerate, 1 node(s) had taint {c: }, that the pod didn't tolerate, "
    "3 Insufficient cpu."
)
IN_1_27 = (
    "0/6 nodes are available: 1 node(s) didn't match Pod's node affinity/selector, 2 node(s) had "
    "untolerated taint {a.io/b: c}, 3 Insufficient cpu. preemption: 0/6 nodes are available: "
    "3 No preemption victims found for incoming pod.."
)
UNBOUND = "0/6 nodes are available: pod has unbound immediate PersistentVolumeClaims. not found"


@pytest.mark.parametrize(
    ("theirs", "ours", "verdict"),
    [
        (OURS, OURS, "same"),
        (IN_1_18, OURS, "agrees"),
        (IN_1_27, OURS, "agrees"),
        (
            "0/6 nodes are available: 6 pod has unbound immediate PersistentVolumeClaims.",
            UNBOUND,
            "agrees",
        ),
        ("pod has unbound immediate PersistentVolumeClaims (repeated 6 times)", UNBOUND, "agrees"),
        (IN_1_27.replace("3 Insufficient cpu", "4 Insufficient cpu"), OURS, "partly"),
        (IN_1_27.replace("cpu", "memory"), OURS, "partly"),
        (UNBOUND, OURS, "differs"),
        (OURS, "", "differs"),
    ],
)
def test_messages_agree_in_substance(theirs, ours, verdict):
    assert compare_messages(theirs, ours).verdict == verdict


def test_a_disagreement_names_the_causes():
    agreement = compare_messages(
        IN_1_27.replace("cpu", "nvidia.com/gpu").replace("0/6", "0/9"), OURS
    )
    assert agreement.only_theirs == ("Insufficient nvidia.com/gpu",)
    assert agreement.only_ours == ("Insufficient cpu",)
    assert "It saw 9 nodes, and the input has 6" in agreement.summary
