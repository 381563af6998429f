"""A Celery broker that is a folder, for running with no Redis.

kombu's own filesystem transport writes a message under its final name, so a worker can read it
half-written, lose it and die. Here a message appears by an atomic rename and is taken by an unlink,
which only one worker can win.
"""

import logging
import time
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.exceptions import ChannelError
from kombu.transport import virtual
from kombu.utils.json import dumps, loads

logger = logging.getLogger(__name__)


class Channel(virtual.Channel):
    from_transport_options = (*virtual.Channel.from_transport_options, "folder")
    folder: str

    def _folder(self, queue: str) -> Path:
        return Path(self.folder, queue)

    def _messages(self, queue: str) -> list[Path]:
        return sorted(self._folder(queue).glob("*.json"))

    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        draft = self._folder(queue) / f"{time.time_ns()}-{uuid.uuid4().hex}.draft"
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(dumps(message))
            draft.rename(draft.with_suffix(".json"))
        except OSError as error:
            with suppress(OSError):
                draft.unlink()
            raise ChannelError(f"cannot queue a task in {draft.parent}: {error}") from error

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for path in self._messages(queue):
            try:
                content = path.read_bytes()
                path.unlink()
                return loads(content)
            except FileNotFoundError:
                continue  # another worker took it
            except ValueError:
                logger.warning("dropped a damaged task message", extra={"file": path.name})
        raise Empty

    def _size(self, queue: str) -> int:
        return len(self._messages(queue))

    def _purge(self, queue: str) -> int:
        messages = self._messages(queue)
        for path in messages:
            path.unlink(missing_ok=True)
        return len(messages)


class Transport(virtual.Transport):
    Channel = Channel
    driver_type = driver_name = "filesystem"

    def drain_events(self, connection: Any, timeout: float | None = None, **_: Any) -> None:
        # The worker acknowledges only between calls, and takes no task until it has. Waiting out
        # its two-second timeout would allow one task every two seconds.
        super().drain_events(connection, timeout=self.polling_interval)
