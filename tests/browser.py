"""A pytest plugin that drives the admin in the Chromium on PATH."""

import os
import shutil
from pathlib import Path

import pytest
from django.conf import settings
from django.db import connections
from django.test import Client
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@pytest.fixture
def page(live_server, transactional_db, monkeypatch):
    """A page whose base URL is the live server. A script error or a breach of the CSP fails the test."""
    chromium = shutil.which("chromium")
    if chromium is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Browser tests need `chromium` on PATH. On Debian: apt-get install chromium.")
    # Playwright runs an event loop in this thread, which Django takes for async code and gives connections of its own.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(base_url=live_server.url, viewport={"width": 1400, "height": 900})
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield page
        browser.close()
        connections.close_all()
    assert errors == []


@pytest.fixture
def sign_in(page, live_server):
    def sign_in(user):
        client = Client()
        client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
        name = settings.SESSION_COOKIE_NAME
        page.context.clear_cookies()
        page.context.add_cookies([{"name": name, "value": client.cookies[name].value, "url": live_server.url}])

    return sign_in


@pytest.fixture
def shot(page):
    """Writes the page in light and in dark to the folder that SLUICE_SCREENSHOTS names, if it is set."""

    def shot(name):
        if folder := os.environ.get("SLUICE_SCREENSHOTS"):
            for scheme in ("dark", "light"):
                page.emulate_media(color_scheme=scheme)
                page.screenshot(path=Path(folder) / f"{name}-{scheme}.png", full_page=True, animations="disabled")

    return shot
