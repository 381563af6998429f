import pytest

from tests.conformance import corpus, extender
from tests.conformance.check import difference

CASES = corpus.find()


@pytest.fixture(scope="module", autouse=True)
def _extender():
    with extender.serving():
        yield


@pytest.mark.parametrize("case", CASES, ids=[case.name for case in CASES])
def test_run_matches_the_recording(case):
    assert difference(case) is None


def test_every_written_case_has_a_recording():
    written = {f"{path.parent.name}/{path.stem}" for path in corpus.CASES.rglob("*.yaml")}
    assert written <= {case.name for case in CASES}


def test_a_wrong_outcome_is_noticed():
    case = next(case for case in CASES if case.name == "reported/rolling-update-ends-skewed")
    first, *rest = case.recording["outcomes"]
    altered = {**case.recording, "outcomes": [{**first, "node": "small"}, *rest]}
    assert "want small, got big" in difference(case._replace(recording=altered))
