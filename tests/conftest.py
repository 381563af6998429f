import os

import pytest

pytest_plugins = ["tests.support.fixtures", "tests.support.browser"]


def pytest_sessionfinish(session):
    """CI installs everything that a test can need, so there a skip is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("TEST_FORBID_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nTests were skipped, which TEST_FORBID_SKIPS forbids.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
