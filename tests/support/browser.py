"""The system's Chromium, driven by Playwright."""

import os
import re
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.waiting import PATIENCE_SECONDS

_NAMES = ["chromium", "chromium-browser", "google-chrome"]
_REPORT_VIOLATIONS = """
document.addEventListener("securitypolicyviolation", (event) =>
  console.error(`CSP violation: ${event.violatedDirective} blocked ${event.blockedURI}`));
"""


@pytest.fixture(scope="module")
def browser():
    """Per module: Playwright keeps an event loop running, which other tests cannot share."""
    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)
    if not path:
        pytest.skip("Chromium is not installed; put it on PATH or name it in CHROMIUM")
    expect.set_options(timeout=PATIENCE_SECONDS * 500)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture
def console_errors():
    """Patterns of the console errors that a test provokes on purpose. Any other fails it."""
    return []


@pytest.fixture
def page(browser, console_errors):
    errors = []
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    context.set_default_timeout(PATIENCE_SECONDS * 500)
    context.add_init_script(_REPORT_VIOLATIONS)
    context.on("weberror", lambda error: errors.append(str(error.error)))
    context.on(
        "console",
        lambda line: (
            errors.append(f"{line.text} ({line.location['url']})") if line.type == "error" else None
        ),
    )
    yield context.new_page()
    seen = errors.copy()
    context.close()
    unexpected = [e for e in seen if not any(re.search(p, e) for p in console_errors)]
    assert not unexpected, "the browser reported errors"


def assert_accessible(page):
    """Fail on what axe-core rates serious or critical."""
    found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
    serious = [
        f"{violation['id']}: {node['html'][:200]}\n{node.get('failureSummary', '')}"
        for violation in found.response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ]
    assert not serious, f"{page.url}:\n" + "\n".join(serious)
