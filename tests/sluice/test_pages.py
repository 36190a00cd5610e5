"""Every page that the URL walk knows, in a browser 1280 pixels wide, with the demo's data.

SLUICE_PAGES, a regular expression, keeps to the addresses that it is found in.
"""

import ast
import os
import re
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from axes.models import AccessAttempt, AccessLog
from django.conf import settings
from django.contrib import admin
from django.core.handlers.wsgi import WSGIHandler

from claims.models import ClaimFile, PaymentRun
from dedupe.models import Unit
from engine.admin.pages import url_of
from engine.demo import EXAMPLES, Demo
from engine.models import Company
from intake.models import GroupCustomer, IntakeFile
from sluice import demo
from tests.sluice.url_walk import walk

CHOSEN = os.environ.get("SLUICE_PAGES", "")
FAULTS = Path(__file__).with_name("page_faults.js").read_text()
CONTRAST = Path(__file__).with_name("page_contrast.js").read_text()
AXE = """async (exclude) => {
  document.getAnimations().forEach((animation) => animation.finish());
  // The first is slow, and what it finds is never serious. The second runs on its own, in light and in dark.
  const rules = { region: { enabled: false }, "color-contrast": { enabled: false } };
  const options = { resultTypes: ["violations"], preload: false, rules };
  const { violations } = await axe.run({ exclude }, options);
  return violations.flatMap(({ id, nodes }) => nodes
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .slice(0, 3)
    .map(({ target, any }) => `${id}: ${target} ${any[0]?.message ?? ""}`));
}"""


@pytest.fixture
def examples(page, request, sluice, tmp_path):
    """The demo's data, and a payroll that came twice. Gives an object of each model, the demo's where it has one."""
    with ExitStack() as cleanup:
        company = Company.objects.create(name="Lakeshore Health and Energy")
        loading = Demo(company, print, cleanup)
        for step in ("load", "follow_up"):
            for part in demo.PARTS:
                getattr(part, step, lambda _: None)(loading)
        assert sluice("dedupe", "define", "--preset", "ach").status == 0
        payroll = tmp_path / "payroll.ach"
        for header in ("0900A", "1100B"):
            payroll.write_text((EXAMPLES / "dedupe" / "payroll.ach").read_text().replace("0900A", header))
            assert sluice("dedupe", "check", payroll, "--namespace", "DUP_ACH").status == 0
        objects = {model: model.objects.order_by("pk").last() for model in admin.site._registry}
        objects[ClaimFile] = ClaimFile.objects.earliest("pk")
        objects[PaymentRun] = PaymentRun.objects.get(status="prepared")
        GroupCustomer.objects.filter(number="2012").update(number="2013")  # The fixtures below find theirs by number.
        others = request.getfixturevalue("theirs") | request.getfixturevalue("shared")
        yield {model: objects[model] or other for model, other in others.items()}


@pytest.fixture
def fetch(admin_client, live_server, monkeypatch):
    """Fetches an address without the browser, which is far cheaper for the many addresses that are no page.

    If the browser asks for that address next, the server gives it the same answer, and does not make the page again.
    """
    latest, respond = {}, WSGIHandler.get_response
    admin_client.raise_request_exception = False

    def fetch(url):
        admin_client.cookies.pop("messages", None)  # What a redirect had to say is no part of the next page.
        answer = admin_client.get(url, headers={"Host": urlsplit(live_server.url).netloc})
        answer.close()
        latest.clear()
        latest[url] = answer
        return answer

    def get_response(handler, request):
        return latest.pop(request.get_full_path(), None) or respond(handler, request)

    monkeypatch.setattr(WSGIHandler, "get_response", get_response)
    return fetch


def addresses(objects):
    """The walk's addresses, and the page of an object in each status, since a status decides what a page shows."""
    found = [stop.url for stop in walk(objects)]
    for model in objects:
        if any(field.name == "status" for field in model._meta.fields):
            found += map(url_of, {each.status: each for each in model.objects.order_by("-pk")}.values())
    found += map(url_of, IntakeFile.objects.all()[:2])
    found += [url_of(unit, view) for unit in Unit.objects.filter(hit_count__gt=0) for view in ("change", "review")]
    return [url for url in dict.fromkeys(found) if url.startswith("/admin/") and re.search(CHOSEN, url)]


def faults_of(page, legible, *, with_menu):
    exclude = ["#result_list > tbody > tr:nth-child(n + 9)", *([] if with_menu else ["#nav-sidebar"])]
    faults = page.evaluate(FAULTS, "explanation" in page.url) + page.evaluate(AXE, exclude)
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        faint, passed = page.evaluate(CONTRAST, [exclude, "\n".join(legible[scheme])])
        faults += [f"in {scheme}, {fault}" for fault in faint]
        legible[scheme].update(passed)
    return faults


@pytest.mark.browser
@pytest.mark.any_database
@pytest.mark.long
@pytest.mark.timeout(1200)
def test_every_page_fits_and_can_be_read_by_everyone(page, examples, sign_in, shot, admin_user, fetch):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.add_init_script(AXE_SCRIPT)
    pages_with, opened, menu_checked = defaultdict(list), [], False
    legible = defaultdict(set)  # What has passed the check of contrast so far, in light and in dark.

    def check(url):
        nonlocal menu_checked
        page.goto(url)
        # The menu is large, and alike on all pages.
        for fault in set(faults_of(page, legible, with_menu=not menu_checked)):
            pages_with[fault].append(url)
            print(url, fault)  # Kept even if the test is stopped.
        menu_checked = menu_checked or page.locator("#nav-sidebar [aria-current]").count() > 0
        shot(re.sub(r"\W+", "-", url).strip("-"))
        opened.append(url)

    check("/admin/login/")
    sign_in(admin_user, superusers_job=True)
    for model in (AccessAttempt, AccessLog):
        model.objects.update(path_info="/admin/login/")  # As a real sign-in leaves it.
    for url in addresses(examples):
        answer = fetch(url)
        if answer.status_code == 500:
            pages_with["an error of the server"].append(url)
        elif answer.status_code == 200 and not answer.streaming and b'id="container"' in answer.content:
            check(url)
    report = [f"{fault}\n    {' '.join(urls)}" for fault, urls in sorted(pages_with.items())]
    assert len(opened) > (1 if CHOSEN else 64)
    if report:
        pytest.fail("\n".join([f"Of {len(opened)} pages:", *report]), pytrace=False)


@pytest.mark.browser
@pytest.mark.any_database
def test_faint_text_is_found_though_pages_like_its_own_have_passed(page):
    page.add_init_script(AXE_SCRIPT)
    page.goto("/admin/login/")
    legible = defaultdict(set)
    assert faults_of(page, legible, with_menu=False) == []
    page.evaluate("document.querySelector('label').style.color = '#333'")
    assert [fault[:23] for fault in faults_of(page, legible, with_menu=False)] == ["in dark, color-contrast"]


def test_no_refusal_or_template_that_a_page_can_show_names_a_commands_option():
    """Only what a command alone raises or prints may name an option."""
    root, option, found = settings.PACKAGE.parent, re.compile(r"(?<![\w-])--[a-z]"), []
    for path in (root / "templates").rglob("*.html"):
        found += [path.name] * bool(option.search(re.sub(r"(?s)<style.*?</style>", "", path.read_text())))
    for path in (path for app in [*settings.APPS, "engine", "formats"] for path in (root / app).rglob("*.py")):
        if "management" not in path.parts and path.name != "commands.py" and option.search(source := path.read_text()):
            raised = [ast.unparse(node) for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Raise)]
            found += filter(option.search, raised)
    assert found == []
