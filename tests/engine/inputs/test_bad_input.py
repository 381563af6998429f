import pytest
import yaml

from core.engine.errors import InputError
from core.engine.kube.affinity import PREFERRED, REQUIRED
from core.engine.scenario.load import load_text
from tests.engine.inputs.samples import (
    as_json,
    container,
    deployment,
    dumped,
    load,
    node,
    notes,
    pod,
    refusal,
    scenario,
    titles,
)
from tests.support.manifests import manifest


def asking(**resources):
    return pod(containers=[container(resources=resources)])


def node_term(**term):
    return pod(affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}})


def rival(**term):
    return pod(affinity={"podAntiAffinity": {REQUIRED: [{"topologyKey": "zone", **term}]}})


def spread(*changes):
    base = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}
    return pod(topologySpreadConstraints=[base | each for each in changes])


def ports(*listed, **spec):
    return pod(containers=[container(ports=list(listed))], **spec)


def budget(**spec):
    return manifest("PodDisruptionBudget", "b", "policy/v1", spec=spec)


TAINT = {"key": "a", "effect": "NoSchedule"}
ZONE_IN = {"key": "zone", "operator": "In"}
MISMATCHED = deployment()
MISMATCHED["spec"]["selector"]["matchLabels"] = {"app": "other"}
# The real API server refuses each of these too: see tests/system/test_real_admission.py.
REFUSED = [
    (asking(requests={"cpu": "1", "memory": "2GB"}), "requests.memory", "2GB"),
    (asking(requests={"cpu": "-1"}), "containers[0].resources.requests.cpu", "-1"),
    (asking(requests={"cpu": "2"}, limits={"cpu": "1"}), "requests.cpu", "2"),
    (asking(limits={"nvidia.com/gpu": "500m"}), "limits.nvidia.com/gpu", "500m"),
    (asking(requests={"gpu": 1}), "requests.gpu", 1),
    (pod(containers=[]), "spec.containers", []),
    (pod(containers=[container(), container()]), "containers[1].name", "main"),
    (pod("a b"), "metadata.name", "a b"),
    (pod(metadata={"labels": {"a": "b", "version": 2}}), "labels.version", 2),
    (pod(metadata={"creationTimestamp": "today"}), "creationTimestamp", "today"),
    (pod(priorityClassName="absent"), "spec.priorityClassName", "absent"),
    (pod(runtimeClassName="absent"), "spec.runtimeClassName", "absent"),
    (pod(nodeName="n1", schedulingGates=[{"name": "g"}]), "spec.nodeName", "n1"),
    (pod(tolerations=[{"operator": "Exists", "value": "v"}]), "tolerations[0].value", "v"),
    (pod(tolerations=[{"key": "k", "operator": "Equals"}]), "operator", "Equals"),
    (pod(tolerations=[{"operator": "Equal"}]), "operator", "Equal"),
    (pod(tolerations=[TAINT | {"tolerationSeconds": 1}]), "effect", "NoSchedule"),
    (ports({"containerPort": 80, "hostPort": 70000}), "hostPort", 70000),
    (ports({"containerPort": 80, "hostPort": 81}, hostNetwork=True), "hostPort", 81),
    (ports(*({"containerPort": n, "hostPort": 8} for n in (1, 2))), "[1].hostPort", "*:8/TCP"),
    (node_term(matchExpressions=[ZONE_IN]), "matchExpressions[0].values", []),
    (node_term(matchFields=[ZONE_IN | {"values": ["a"]}]), "matchFields[0].key", "zone"),
    (pod(affinity={"nodeAffinity": {REQUIRED: {}}}), "nodeSelectorTerms", []),
    (pod(affinity={"nodeAffinity": {PREFERRED: [{"weight": 101}]}}), "weight", 101),
    (rival(topologyKey=""), "topologyKey", ""),
    (rival(matchLabelKeys=["a"]), "matchLabelKeys", ["a"]),
    (rival(labelSelector={"matchExpressions": [ZONE_IN | {"operator": "Gt"}]}), "operator", "Gt"),
    (spread({"maxSkew": 0}), "maxSkew", 0),
    (spread({"minDomains": 2}), "minDomains", 2),
    (spread({}, {}), "topologySpreadConstraints[1]", "zone, ScheduleAnyway"),
    (node(spec={"taints": [TAINT, TAINT]}), "spec.taints[1]", "a:NoSchedule"),
    (node(spec={"taints": [TAINT | {"effect": "NoShedule"}]}), "effect", "NoShedule"),
    (node(status={"allocatable": {"cpu": "-2"}}), "status.allocatable.cpu", "-2"),
    (MISMATCHED, "spec.template.metadata.labels", {"app": "web"}),
    (deployment(replicas=-1), "spec.replicas", -1),
    (deployment(tolerations=[{}]), "spec.template.spec.tolerations[0].operator", ""),
    (budget(minAvailable=1, maxUnavailable=1), "spec.maxUnavailable", 1),
    (budget(minAvailable="half"), "spec.minAvailable", "half"),
    (manifest("PriorityClass", "p", "scheduling.k8s.io/v1", value=2**30), "value", 2**30),
]


@pytest.mark.parametrize(("document", "field", "value"), REFUSED, ids=[c[1] for c in REFUSED])
def test_an_error_names_file_object_field_and_value(document, field, value):
    error = refusal(document)
    assert error.origin.file == "in.json"
    assert error.subject.startswith(document["kind"])
    assert error.subject.endswith(document["metadata"]["name"])
    assert error.field.endswith(field)
    assert error.value == value


@pytest.mark.parametrize("padding", [0, 400], ids=["short", "long enough to be read by item"])
@pytest.mark.parametrize("write", [yaml.dump, as_json, lambda v: yaml.dump_all(v["items"])])
def test_an_error_points_at_the_line_of_its_field(write, padding):
    items = [*(node(f"n{i}", {"labels": {"a": "b" * 60}}) for i in range(padding)), pod("fine")]
    text = write({"kind": "List", "items": [*items, asking(limits={"a.io/b": "lots"}), node("z")]})
    with pytest.raises(InputError) as raised:
        load_text(text)
    assert "lots" in text.splitlines()[raised.value.origin.line - 1]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (
            scenario(nodeGroup=[]),
            'spec.nodeGroup: unknown field "nodeGroup" (did you mean "nodeGroups"?)',
        ),
        (
            scenario({"creat": pod()}),
            'spec.steps[0].creat: unknown field "creat" (did you mean "create"?)',
        ),
        (scenario() | {"steps": []}, 'unknown field "steps"'),
        (scenario({"at": 5, "create": pod()}), "spec.steps[0].at: expected a duration"),
        (scenario({"create": spread({"maxSkew": 0})}), "steps[0].create.spec.topologySpread"),
        (scenario({"create": [pod()]}), "spec.steps[0].create: expected a mapping"),
        (scenario({"delete": {"kind": "pod", "name": "a"}}), 'did you mean "Pod"?'),
        (scenario({"configure": {"profile": []}}), 'did you mean "profiles"?'),
        (scenario(nodeGroups=[{"name": "a", "count": -1}]), "spec.nodeGroups[0].count"),
        (scenario(nodeGroups=[{"name": "a", "count": 1}] * 2), "makes the node a-0, which exists"),
        (scenario(otherSchedulers="shedule"), "expected one of ignore, schedule (did you mean"),
        (scenario() | {"apiVersion": "schedviz/v2"}, "a Scenario is schedviz/v1"),
        (deployment() | {"kind": "Deploymnet"}, 'did you mean "Deployment"?'),
        (deployment() | {"apiVersion": "v1"}, "a Deployment is apps/v1"),
        (rival(topologyKey=None, topologykey="a"), 'required (is "topologykey" a misspelling'),
        (node(metadata={"labels": {"gpu": True}}), "expected text, so put the value in quotes"),
    ],
)
def test_mistakes_get_a_suggestion(document, message):
    assert message in str(refusal(document))


def test_a_misspelt_scheduling_field_is_a_warning():
    loaded = load(
        node(spec={"taint": []}),
        pod(nodeSelecter={"a": "b"}, dnsPolicy="None"),
        scenario({"create": deployment(containers=[container(resources={"request": {}})])}),
    )
    assert [(note.subject, note.message.split(": ", 1)[1]) for note in loaded.notes] == [
        ("Node n1", 'spec.taint: unknown field, ignored (did you mean "taints"?)'),
        (
            "Pod default/web",
            'spec.nodeSelecter: unknown field, ignored (did you mean "nodeSelector"?)',
        ),
        (
            "Scenario test",
            "spec.steps[0].create.spec.template.spec.containers[0].resources.request: "
            'unknown field, ignored (did you mean "requests"?)',
        ),
    ]


def test_unusual_names_and_labels_are_kept_with_a_warning():
    loaded = load(node("Node_A", {"labels": {"team": "<b>"}}))
    assert titles(loaded) == ["Node Node_A"]
    assert "metadata.labels.team: the API server would refuse this label" in notes(loaded)
    assert "metadata.name: the API server would refuse this name" in notes(loaded)


def test_only_overlapping_dumps_may_repeat_an_object():
    assert titles(load(dumped(pod()), dumped(pod()))) == ["Pod default/web"]
    assert "is given twice, first at in.json:1" in str(refusal(pod(), pod()))
    assert "`apply` step" in str(refusal(dumped(pod()), pod()))
    assert "only one Scenario is allowed" in str(refusal(scenario(), scenario()))


def test_a_fault_that_many_objects_share_is_listed_once():
    loaded = load(node(), *(pod(f"p{n}", fieldOfTheFuture=1) for n in range(100)))
    assert [note.message.split(": ", 1)[-1] for note in loaded.notes] == [
        "spec.fieldOfTheFuture: unknown field, ignored",
        "And 99 more warnings like these.",
    ]
