import pytest

from core.services import runs, uploads
from tests.support.traces import EVENTFUL


@pytest.fixture
def play(transactional_db):
    """Upload a scenario and play it to its end."""

    def play(text=EVENTFUL, user=None, **options):
        scenario = uploads.create_scenario([("scenario.yaml", text.encode())], user, **options)
        run = runs.start_run(scenario, user)
        run.refresh_from_db()
        return run

    return play


@pytest.fixture
def queued(play, monkeypatch):
    """Upload a scenario whose task is lost on the way to a worker."""

    def queued(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(runs, "dispatch", lambda run: True)
            return play(*arguments)

    return queued
