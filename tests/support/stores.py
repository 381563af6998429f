"""Private Redis and PostgreSQL servers, which a test may stop and start again."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest
import redis

from tests.support.waiting import free_port, wait_until


class _Store:
    stop_signal = signal.SIGTERM
    user = None

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="schedviz-store-"))
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "log"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                self.command(), stdout=output, stderr=output, cwd=self.folder, user=self.user
            )

        def is_up():
            assert self.process.poll() is None, log.read_text()
            return self.answers()

        wait_until(is_up, type(self).__name__)

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(self.stop_signal)
            self.process.wait()

    def restart(self):
        self.stop()
        self.start()


class Redis(_Store):
    """Keeps nothing on disk, so a restart loses every queued task."""

    def __init__(self, *options):
        if not shutil.which("redis-server"):
            pytest.skip("redis-server is not installed")
        super().__init__()
        self.options = options
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return ["redis-server", *address, "--save", "", *self.options]

    def answers(self):
        try:
            with redis.Redis("127.0.0.1", self.port, retry=None) as client:
                return client.ping()
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            return False


class Postgres(_Store):
    stop_signal = signal.SIGINT  # the fast shutdown, which does not wait for clients

    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = shutil.which("initdb") or (debian and debian[-1])
        if not initdb:
            pytest.skip("PostgreSQL is not installed")
        super().__init__()
        self.bin = Path(initdb).resolve().parent
        self.url = self._url("postgres")
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            self.user = "nobody"
            shutil.chown(self.folder, self.user)
        subprocess.run(
            [initdb, "--no-sync", "--auth=trust", "-U", "postgres", "-E", "UTF8", "-D", "data"],
            cwd=self.folder,
            user=self.user,
            check=True,
            capture_output=True,
        )

    def _url(self, database):
        return f"postgres://postgres@127.0.0.1:{self.port}/{database}"

    def command(self):
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", str(self.folder)]
        return [self.bin / "postgres", "-D", "data", *address, "-c", "fsync=off"]

    def answers(self):
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self):
        """Create an empty database and return its URL."""
        name = f"schedviz_{uuid.uuid4().hex[:12]}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)
