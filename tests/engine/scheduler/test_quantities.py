import pytest

from core.engine.kube.kinds import parse
from core.engine.kube.quantity import describe_amount, format_amount, parse_quantity
from core.engine.kube.requests import pod_requests


@pytest.mark.parametrize(
    ("text", "milli", "value"),
    [
        ("250m", 250, 1),
        (0.1, 100, 1),
        ("1.5e3", 1_500_000, 1500),
        ("1Ki", 1_024_000, 1024),
        ("1E", 10**21, 10**18),
        (".5Gi", 2**29 * 1000, 2**29),
        ("1n", 1, 1),
    ],
)
def test_quantities_are_exact_and_round_up(text, milli, value):
    assert (parse_quantity(text).milli, parse_quantity(text).value) == (milli, value)


@pytest.mark.parametrize("text", ["1GB", "", "1 Gi", "1e", "0x10", "1K", True, None])
def test_what_is_no_quantity_is_refused(text):
    with pytest.raises(ValueError, match="quantity"):
        parse_quantity(text)


def test_amounts_are_exact_for_manifests_and_short_for_people():
    assert [format_amount("cpu", n) for n in (250, 2000)] == ["250m", "2"]
    assert format_amount("memory", 7291008 * 1024) == "7291008Ki"
    assert describe_amount("memory", 7291008 * 1024) == "6.95Gi"


def container(name, cpu, **more):
    return {"name": name, "resources": {"requests": {"cpu": cpu}}, **more}


def cpu_of(spec, status=None):
    document = {"kind": "Pod", "metadata": {}, "spec": spec, "status": status or {}}
    requests = pod_requests(parse(document))
    return requests.accounted["cpu"], requests.to_fit["cpu"]


def test_an_init_container_runs_beside_the_sidecars_before_it():
    sidecar = container("proxy", "1", restartPolicy="Always")
    main = [container("main", "1")]
    assert cpu_of({"containers": main, "initContainers": [sidecar, container("i", "3")]})[0] == 4000
    assert cpu_of({"containers": main, "initContainers": [container("i", "3"), sidecar]})[0] == 3000


def test_a_resize_counts_the_larger_size_unless_it_is_infeasible():
    spec = {"containers": [container("main", "4")]}
    status = {"containerStatuses": [container("main", "1")]}
    assert cpu_of(spec, status) == (4000, 4000)
    status["conditions"] = [{"type": "PodResizePending", "reason": "Infeasible"}]
    assert cpu_of(spec, status) == (1000, 4000)
    assert cpu_of({"containers": [container("main", "500m")]}, status) == (1000, 500)
