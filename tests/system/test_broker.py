from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from kombu import Connection
from kombu.exceptions import ChannelError

from schedviz.broker import Transport


@contextmanager
def queue_in(folder, name="runs"):
    with Connection(transport=Transport, transport_options={"folder": folder}) as connection:
        yield connection.SimpleQueue(name, no_ack=True)


def test_each_message_reaches_exactly_one_of_several_racing_readers(tmp_path):
    total, taken = 400, []

    def write(numbers):
        with queue_in(tmp_path) as queue:
            for number in numbers:
                queue.put({"number": number, "padding": "x" * 20_000})

    def read():
        with queue_in(tmp_path) as queue:
            while not all(writer.done() for writer in writers) or queue.qsize():
                with suppress(queue.Empty):
                    taken.append(queue.get_nowait().payload["number"])

    with ThreadPoolExecutor(5) as pool:
        writers = [pool.submit(write, range(start, total, 2)) for start in (0, 1)]
        for job in [*writers, *(pool.submit(read) for _ in range(3))]:
            job.result()
    assert sorted(taken) == list(range(total))


def test_queues_are_separate_and_keep_their_order(tmp_path):
    with queue_in(tmp_path) as runs, queue_in(tmp_path, "short") as short:
        for number in range(5):
            runs.put(number)
        short.put("fix")
        assert short.get_nowait().payload == "fix"
        assert [runs.get_nowait().payload for _ in range(5)] == [0, 1, 2, 3, 4]


def test_a_file_left_empty_by_a_power_cut_is_passed_over(tmp_path):
    with queue_in(tmp_path) as queue:
        queue.put("whole")
        (tmp_path / "runs" / "0-damaged.json").touch()
        assert queue.get_nowait().payload == "whole"
        assert queue.qsize() == 0


def test_a_folder_that_cannot_be_written_is_an_error_for_the_sender(tmp_path):
    (tmp_path / "runs").touch()
    with queue_in(tmp_path) as queue, pytest.raises(ChannelError, match="cannot queue a task"):
        queue.put("lost")
