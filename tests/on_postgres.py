"""Runs tests on a private PostgreSQL and Redis: `python -m tests.on_postgres tests/web`."""

import os
import subprocess
import sys

import pytest

from tests.support.stores import Postgres, Redis


def main(arguments):
    with Postgres() as postgres, Redis() as redis:
        env = {**os.environ, "TEST_DATABASE_URL": postgres.url, "TEST_REDIS_URL": redis.url}
        return subprocess.run([sys.executable, "-m", "pytest", *arguments], env=env).returncode


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except pytest.skip.Exception as missing:
        sys.exit(str(missing))
