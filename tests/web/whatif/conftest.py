import pytest

from tests.services.conftest import play, queued
from tests.web.whatif.scenarios import STUCK

__all__ = ["play", "queued"]


@pytest.fixture
def stuck(play):
    return play(STUCK)
