from tests.services.conftest import play, queued

__all__ = ["play", "queued"]
