"""A trace reduced to something comparable. As a program, prints the digests of some seeds."""

import hashlib
import sys

import msgspec

from core.engine.simulation.run import Simulation
from tests.engine.properties.churn import scenario_of

_encode = msgspec.json.Encoder(enc_hook=lambda value: value.tolist()).encode


def encoded_trace(scenario, options=None):
    """Each record as JSON, and the vocabulary that gives its numbers their meaning."""
    simulation = Simulation(scenario, options)
    records = [_encode(record) for batch in simulation.batches() for record in batch]
    words = simulation.recorder.vocabulary
    return records, _encode([words.nodes.values, words.verdicts.values, words.texts.values])


def digest(seed):
    records, vocabulary = encoded_trace(scenario_of(seed))
    return hashlib.sha256(b"\n".join([*records, vocabulary])).hexdigest()


if __name__ == "__main__":
    print(*(digest(int(seed)) for seed in sys.argv[1:]))
