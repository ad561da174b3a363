import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.builder.screen import Screen
from tests.server.serving import serving

WAIT_MS = 60_000
expect.set_options(timeout=WAIT_MS)


# Playwright holds the thread's event loop, so it must stop before any async test begins.
@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        (pytest.fail if "CI" in os.environ else pytest.skip)("needs `chromium` on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def served():
    with serving(Path.cwd(), allow_private=True) as running:
        yield running


@pytest.fixture
def screen(browser, served):
    """The first screen. The test fails if the page throws, or asks anything of another host."""
    faults = []
    with browser.new_context(
        viewport={"width": 1680, "height": 1000}, reduced_motion="reduce"
    ) as context:
        context.set_default_timeout(WAIT_MS)
        page = context.new_page()
        if rate := os.environ.get("SLOW_BROWSER"):
            slowed = {"rate": float(rate)}
            context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", slowed)
        page.on("pageerror", faults.append)
        page.on("request", lambda r: served.server.address in r.url or faults.append(r.url))
        page.goto(served.server.url)
        yield Screen(page, served)
    assert not faults
