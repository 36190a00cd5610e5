"""A pytest plugin that drives the admin in the Chromium on PATH."""

import asyncio
import os
import shutil
from pathlib import Path

import pytest
from django.conf import settings
from django.core.servers.basehttp import ServerHandler
from django.db import connections
from django.test import Client
from playwright.sync_api import expect, sync_playwright

from tests.processes import eventually
from tests.stack import with_room

expect.set_options(timeout=30_000)  # As long as Playwright waits for an action. Parallel tests can slow a page down.

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
# No page lives long enough to repay compiling its scripts to optimized code.
THRIFTY = ["--js-flags=--max-opt=1 --single-threaded --min-semi-space-size=16"]


@pytest.fixture(scope="session")
def chromium():
    """One browser for all tests, and Playwright's event loop."""
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")  # The first is quicker.
    if program is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("Browser tests need Chromium on PATH. On Debian: apt-get install chromium-headless-shell.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET + THRIFTY)
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield browser, loop
        asyncio._set_running_loop(loop)
        browser.close()


@pytest.fixture
def answered(transactional_db, monkeypatch):
    """Ends a test only when the live server has answered every request, so that none writes into the next test."""
    answering, run = set(), ServerHandler.run

    def answer(handler, application):
        answering.add(handler)
        try:
            with_room(run, handler, application)
        finally:
            answering.remove(handler)

    monkeypatch.setattr(ServerHandler, "run", answer)
    yield
    eventually(lambda: not answering)


@pytest.fixture
def page(chromium, live_server, answered, monkeypatch):
    """A page whose base URL is the live server. A script error or a breach of the CSP fails the test."""
    browser, loop = chromium
    # Django takes a thread with a running event loop for async code, and gives it connections of its own. So
    # Playwright's loop counts as running only during a browser test.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    asyncio._set_running_loop(loop)
    errors = []
    try:
        page = browser.new_page(base_url=live_server.url, viewport={"width": 1400, "height": 900})
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield page
        page.context.close()
    finally:
        connections.close_all()
        asyncio._set_running_loop(None)
    assert errors == []


@pytest.fixture
def sign_in(page, live_server):
    """Signs a user in. Staff work in the ready-made groups, so tests do too, unless the job is a superuser's."""

    def sign_in(user, superusers_job=False):
        assert user.is_superuser == superusers_job, "Sign in as a ready-made group: see tests.staff.in_group."
        assert not user.user_permissions.exists(), "Give the user a ready-made group, and no permission besides."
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
