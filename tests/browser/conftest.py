"""The system's Chromium, which can reach nothing but loopback.

No flag stops its check for an IPv6 route, which connects a UDP socket to a public address and sends nothing.
"""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.command import TIMEOUT_SECONDS

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PATIENCE_MS = TIMEOUT_SECONDS * 1000 / 5


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium")
    assert path, "Chromium is missing: run `make test-browser`"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Opens a server's page. The test fails if that throws, breaks its policy or asks any other address."""
    contexts, faults = [], []

    def visit(server, **device):
        contexts.append(browser.new_context(**device))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda entry: "Content Security Policy" in entry.text and faults.append(entry.text))
        page.on("request", lambda request: request.url.startswith(f"{server.url}/") or faults.append(request.url))
        page.goto(server.url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults
