import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.engine.kube.quantity import parse_quantity
from core.engine.trace.attempts import Filtering, PluginScores, Preemption, Result, Scoring
from core.engine.trace.blocks import CODES, OPERATIONS, PLACES, RECORD_TYPES, RESULTS
from core.engine.trace.encoding import ChunkReader, ChunkWriter, DamagedTrace, compress, decompress
from core.engine.trace.facts import Column, Fact
from core.engine.trace.places import Place
from core.engine.trace.records import Attempt, ObjectVersion, Operation
from tests.support.traces import plain

INT64 = st.integers(-(2**63), 2**63 - 1)


def attempt_with(values):
    nodes = np.arange(len(values))
    attempt = Attempt(5, 0, 0, 1, "default", 4, 0, "Add", Place.ACTIVE, 3, len(values))
    fact = Fact(nodes, ("short of ", Column("cpu", values)))
    attempt.filtering = Filtering(nodes, values, (fact,))
    scores = [PluginScores("A", 2, values, 7), PluginScores("B", 1, 0, None)]
    attempt.scoring = Scoring(nodes, scores, values)
    attempt.preemption = Preemption(nodes, values, 0, (), "")
    return attempt


def encoded(*records):
    writer = ChunkWriter()
    for record in records:
        writer.add(record)
    return writer.finish()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.lists(INT64 | st.integers(0, 300), max_size=20), min_size=1, max_size=4))
def test_arrays_of_any_values_come_back_exactly(lists):
    attempts = [attempt_with(np.array(values, np.int64)) for values in lists]
    read = ChunkReader(encoded(*attempts)).read(range(len(attempts)))
    assert plain(read) == plain(attempts)
    assert {type(read[0]), type(read[0].scoring), type(read[0].scoring.plugins[0])} == {
        Attempt,
        Scoring,
        PluginScores,
    }
    assert read[0].scoring.plugins[0].raw.dtype == np.int64


def test_totals_that_follow_from_the_scores_take_no_room():
    attempt = attempt_with(np.random.default_rng(0).integers(0, 100, 500))
    attempt.scoring.plugins[0].normalized = None
    attempt.scoring.totals = attempt.scoring.plugins[0].raw * 2
    derived = encoded(attempt)
    assert plain(ChunkReader(derived).read([0])) == plain([attempt])
    attempt.scoring.totals[0] += 1
    assert plain(ChunkReader(encoded(attempt)).read([0])) == plain([attempt])
    assert len(encoded(attempt)) > len(derived) + 300


def test_narrow_and_strided_arrays_are_accepted():
    values = np.arange(10, dtype=np.int16)[::-2]
    (read,) = ChunkReader(encoded(attempt_with(values))).read([0])
    assert read.scoring.totals.tolist() == [9, 7, 5, 3, 1]


def test_reading_without_evidence_keeps_the_rest():
    (read,) = ChunkReader(encoded(attempt_with(np.arange(3))), evidence=False).read([0])
    assert (read.filtering, read.scoring, read.preemption) == (None, None, None)
    assert (type(read), read.cluster_size) == (Attempt, 3)


def test_a_body_keeps_line_breaks_huge_numbers_and_quantities():
    body = {"text": "a\nb\0\u2028", "huge": 10**30, "amount": parse_quantity("1n")}
    version = ObjectVersion(1, 0, "Node", "", "n", Operation.ADD, body, "input", 0)
    reader = ChunkReader(encoded(version, version))
    assert len(reader) == 2
    assert reader.read([1]) == [version]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, 10_000), st.binary(max_size=3), st.integers(0, 3))
def test_changed_bytes_give_a_record_or_one_kind_of_error(position, inserted, removed):
    whole = decompress(encoded(attempt_with(np.arange(4))))
    position %= len(whole)
    try:
        reader = ChunkReader(compress(whole[:position] + inserted + whole[position + removed :]))
        records = reader.read(range(len(reader)))
    except DamagedTrace:
        return
    assert all(type(record) is Attempt for record in records)


def test_a_bomb_is_refused_before_it_is_unpacked():
    with pytest.raises(DamagedTrace, match="more than 1,000 bytes"):
        decompress(compress(bytes(1001)), 1000)


def test_the_codes_in_stored_blocks_keep_their_meaning():
    names = " ".join(kind.__name__ for kind in RECORD_TYPES)
    assert names.startswith(
        "Configured PodSeen ObjectVersion Placement Event Transition Attempt AttemptEnd "
        "StepApplied Notice"
    )
    assert " ".join(PLACES).startswith(
        "Active Backoff Unschedulable Gated Scheduling Waiting Binding Bound Ignored Finished "
        "Deleted"
    )
    assert " ".join(RESULTS + OPERATIONS) == "Scheduled Error Unschedulable Add Update Delete"
    assert set(RESULTS) == set(Result)
    for members in (RECORD_TYPES, PLACES, RESULTS, OPERATIONS):
        assert [CODES[member] for member in members] == list(range(len(members)))
