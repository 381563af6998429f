import gzip
import tracemalloc

import pytest

from core.engine.errors import InputError
from tests.engine.inputs.samples import as_json, deployment, load_blobs, node, pod, scenario
from tests.engine.inputs.test_formats import zipped

LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)
DEEP_ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [[*a{n}]]\n" for n in range(200))
BLANKS = b" " * 40_000_000


@pytest.mark.parametrize(
    ("make", "variable"),
    [
        (lambda: LAUGHS, "ALIAS_EXPANSION"),
        (lambda: "a: " + "[" * 100_000, "NESTING"),
        (lambda: DEEP_ALIASES, "NESTING"),
        (lambda: '{"a":' * 100_000, "NESTING"),
        (lambda: '{"kind": "Pod", "spec": ' + "[" * 300 + "]" * 300 + "}", "NESTING"),
        (lambda: gzip.compress(BLANKS), "COMPRESSION_RATIO"),
        (lambda: zipped({"a.yaml": BLANKS}), "COMPRESSION_RATIO"),
        (lambda: as_json(scenario(nodeGroups=[{"name": "n", "count": 10**9}])), "OBJECTS"),
        (lambda: "---\n" * 1_100_000, "OBJECTS"),
        (lambda: "items:\n" + "- a\n" * 1_100_000, "OBJECTS"),
        (lambda: "{}\n" * 1_100_000, "OBJECTS"),
        (lambda: as_json(deployment(replicas=10**9)), "OBJECTS"),
        (lambda: as_json(scenario({"addNodes": {"name": "n", "count": 10**9}})), "OBJECTS"),
        (lambda: as_json(scenario({"count": 10**9, "create": pod()})), "EVENTS"),
    ],
)
def test_too_much_is_refused_in_little_memory_naming_the_limit(make, variable):
    data = make()
    tracemalloc.start()
    try:
        with pytest.raises(
            InputError, match=rf"^in.*over the limit of .*\(SCHEDVIZ_MAX_{variable}\)"
        ):
            load_blobs([("in", data if isinstance(data, bytes) else data.encode())])
        assert tracemalloc.get_traced_memory()[1] < 15_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("variable", "value"),
    [("INPUT_BYTES", 400), ("DOCUMENT_BYTES", 20), ("FILES", 2), ("OBJECTS", 1), ("NESTING", 2)],
)
def test_the_operator_sets_the_limits(monkeypatch, variable, value):
    blobs = [("in.zip", zipped({"a.json": as_json(node()), "b.json": as_json(pod()) + " " * 99}))]
    load_blobs(blobs)
    monkeypatch.setenv(f"SCHEDVIZ_MAX_{variable}", str(value))
    with pytest.raises(InputError, match=f"over the limit of {value} .*SCHEDVIZ_MAX_{variable}"):
        load_blobs(blobs)


def test_a_malformed_limit_is_named(monkeypatch):
    monkeypatch.setenv("SCHEDVIZ_MAX_OBJECTS", "many")
    with pytest.raises(InputError, match="SCHEDVIZ_MAX_OBJECTS: expected a positive number"):
        load_blobs([])
