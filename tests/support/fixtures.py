"""Fixtures for real stores, servers and workers."""

import itertools
from contextlib import ExitStack

import pytest
from django.conf import settings

from tests.conformance.controlplane import ControlPlane
from tests.support.server import SCHEDVIZ, Process, Server
from tests.support.stores import Postgres, Redis


@pytest.fixture
def redis_server():
    with Redis() as store:
        yield store


@pytest.fixture(scope="session")
def postgres():
    """One for the session. A test that stops it starts it again."""
    with Postgres() as store:
        yield store


@pytest.fixture
def shared_env(postgres, redis_server):
    """The variables of a shared server: an empty PostgreSQL database and an empty Redis."""
    return {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis_server.url}


@pytest.fixture(scope="module")
def running_plane():
    with ControlPlane() as plane:
        yield plane


@pytest.fixture
def _started(tmp_path):
    folders = (tmp_path / f"process-{number}" for number in itertools.count())
    with ExitStack() as stack:

        def start(make):
            process = stack.enter_context(make(next(folders)))
            stack.callback(lambda: print(process.log))  # pytest shows it if the test fails
            return process

        yield start


@pytest.fixture
def start_server(_started):
    """`start_server("--workers", "0", env={...})`, with a data folder of its own."""
    return lambda *arguments, **options: _started(
        lambda folder: Server(folder, *arguments, **options)
    )


@pytest.fixture
def start_worker(_started):
    """`start_worker(env=server.env)` joins a server; `env=shared_env` shares no disk with it."""
    return lambda *arguments, env: _started(
        lambda folder: Process(folder, [*SCHEDVIZ, "worker", *arguments], env)
    )


@pytest.fixture(scope="session")
def server(request, tmp_path_factory):
    """One `schedviz serve` for all tests that only add data to it. It asks for no login."""
    with ExitStack() as stack:
        env = {}
        if settings.ON_POSTGRES:
            env["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
            env["REDIS_URL"] = stack.enter_context(Redis()).url
        yield stack.enter_context(Server(tmp_path_factory.mktemp("server"), env=env))
