import pytest

from core.examples import examples
from tests.services.conftest import play, queued

__all__ = ["play", "queued"]


@pytest.fixture
def launch_day(play):
    return play(examples()["launch-day"].text)
