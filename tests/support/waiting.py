import socket
import time

# Generous, because it only bounds a failure: a passing test never waits it out.
PATIENCE_SECONDS = 120


def wait_until(condition, what="the condition", timeout=PATIENCE_SECONDS):
    """Poll until `condition()` is truthy, and return what it gave."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
