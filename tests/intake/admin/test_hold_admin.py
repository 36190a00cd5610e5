import re
from datetime import date
from html import unescape

import pytest
from django.contrib.admin.models import LogEntry
from django.db import connection
from django.test.utils import CaptureQueriesContext

from engine.access import log, rights
from engine.admin.pages import url_of
from engine.models import AccessEvent
from engine.nodes import work
from intake.admin import file_changes
from intake.models import IntakeFile, Member
from intake.services.loading import reversal
from tests.builders import change, dependent, member, members, roster, spans, status, subscriber, tax_id, xml_file
from tests.replaying import replayed
from tests.staff import confirmed, in_group, said, say_yes, staff

FILES, MEMBERS = "/admin/intake/intakefile/", "/admin/intake/member/"
OPEN_DATES = b"""TaxId,Relationship,FirstName,LastName,BirthDate,PlanCode,StartDate
900000001,Self,Pat,Rao,03/04/1980,HLT,2026-01-01
"""


@pytest.fixture
def held(load):
    """Of eight members it changes one and leaves out six, and it adds a ninth."""

    def set_up():
        load(xml_file(*map(subscriber, range(1, 9))))
        load(xml_file(subscriber(1), subscriber(2, LastName="Lee"), subscriber(9)), full=True, as_of=date(2026, 7, 1))

    replayed("held full file", set_up)
    return IntakeFile.objects.latest("pk")


def names(response):
    return re.findall(r"<strong>(?:<a [^>]+>)?((?:Pat|Kit)\d+) ", response.text)


def follow(client, response, label):
    found = re.search(f'<a href="([^"#]+)#changes">{label}</a>', response.text)
    return found and client.get(unescape(found[1]))


def listed(client, url, **parameters):
    return client.get(url, parameters).context["cl"].result_list


@pytest.mark.database
def test_a_held_files_page_gives_the_reason_the_counts_and_each_difference(admin_client, held):
    response = admin_client.get(url_of(held))
    counts = {row["label"]: row["count"] for row in response.context["counts"] if row["count"]}
    assert (counts["Added"], counts["Lose coverage"]) == (1, 6)
    for text in (held.run.message, "What it would do", "Full, as of 2026-07-01"):
        assert text in unescape(response.text)
    assert "<td>Last Name</td><td>Rao</td><td>Lee</td>" in response.text
    assert response.text.count("<td>Coverage End</td><td>-</td><td>2026-06-30</td>") == 6
    assert "Full, as of 2026-07-01" in admin_client.get(FILES).text


def test_a_change_is_worded_as_done_only_once_the_file_is_applied(admin_client, held):
    page = admin_client.get(url_of(held)).text
    assert "Would be added by" in page and "Would be left out" in page and "Added by" not in page
    confirmed(admin_client, url_of(held, "release"))
    work.drain()
    page = admin_client.get(url_of(held)).text
    assert "Added by" in page and "Would be" not in page


@pytest.mark.database
def test_the_list_of_files_counts_those_left_out_until_the_file_is_discarded(admin_client, held):
    assert "1 unchanged, 6 left out<" in admin_client.get(FILES).text
    confirmed(admin_client, url_of(held, "discard"))
    assert "left out" not in admin_client.get(FILES).text


@pytest.mark.database
def test_a_changes_file_counts_those_whose_coverage_it_ends(admin_client, load, profile):
    load(xml_file(subscriber(1), subscriber(2)))
    ending = load(b"TaxId,PlanCode,EndDate\n900000001,HLT,2026-06-30\n", profile=profile)
    counts = {row["label"]: row["count"] for row in admin_client.get(url_of(ending)).context["counts"]}
    assert (counts["Changed"], counts["Lose coverage"]) == (1, 1)


def test_release_says_whose_coverage_ends_and_waits_for_a_yes(admin_client, held):
    asking = admin_client.post(url_of(held, "release"))
    assert list(asking.context["sizes"].items())[:2] == [
        ("People whose coverage ends", "6"),
        ("Records that add a member", "1"),
    ]
    admin_client.post(url_of(held, "release"), {"confirmed": "yes"})
    assert status(held) == "held"


def test_a_dry_run_says_that_its_release_previews_it_again(admin_client, load):
    dry_run = load(xml_file(subscriber(1)), dry_run=True)
    assert "Release previews the file again and applies it." in admin_client.get(url_of(dry_run)).text


def test_a_yes_is_refused_if_the_members_have_changed_since_the_question(admin_client, load):
    dry_run = load(xml_file(subscriber(1)), dry_run=True)
    asking = admin_client.post(url_of(dry_run, "release"))
    load(xml_file(subscriber(2)))
    again = say_yes(admin_client, asking)
    assert ("Nothing was done" in again.text, status(dry_run)) == (True, "checked")
    assert again.context["sizes"]["Other files applied or reversed since this preview"] == "1"
    say_yes(admin_client, again)
    work.drain()
    assert status(dry_run) == "completed"


@pytest.mark.parametrize(
    ("show", "numbers"),
    [
        ("all", range(2, 10)),
        ("unknown", range(2, 10)),
        ("ending", range(3, 9)),
        ("left_out", range(3, 9)),
        ("added", [9]),
        ("changed", [2]),
    ],
)
@pytest.mark.database
def test_the_changes_are_narrowed_alike_before_and_after_the_release(admin_client, held, show, numbers):
    expected = [f"Pat{number}" for number in numbers]
    assert sorted(names(admin_client.get(url_of(held), {"show": show}))) == expected
    confirmed(admin_client, url_of(held, "release"))
    work.drain()
    response = admin_client.get(url_of(held), {"show": show})
    assert (sorted(names(response)), "What it did" in response.text) == (expected, True)


@pytest.mark.database
def test_paging_either_way_shows_each_change_once_with_no_id_in_an_address(admin_client, load, monkeypatch):
    monkeypatch.setattr(file_changes, "PER_PAGE", 3)
    load(xml_file(subscriber(50), subscriber(51)))
    response = admin_client.get(url_of(load(xml_file(*roster(4)), full=True, dry_run=True)))
    pages = [names(response)]
    while later := follow(admin_client, response, "Next"):
        pages.append(names(response := later))
        assert "9000000" not in response.text
    assert [len(page) for page in pages] == [3, 3, 3, 3, 2]
    assert len({name for page in pages for name in page}) == 14
    back = [names(response)]
    while response := follow(admin_client, response, "Previous"):
        back.append(names(response))
    assert back == pages[::-1]


@pytest.mark.parametrize("place", [{"after": "x"}, {"before": "9" * 30}, {"after": "²"}, {"before": ""}])
def test_a_place_that_does_not_exist_gives_the_first_page(admin_client, held, place):
    assert len(names(admin_client.get(url_of(held), place))) == 8


def test_the_page_takes_as_many_queries_for_many_changes_as_for_few(admin_client, load):
    def queries(families):
        file = load(xml_file(*roster(families)), dry_run=True)
        admin_client.get(url_of(file))  # The first fills caches.
        with CaptureQueriesContext(connection) as captured:
            admin_client.get(url_of(file))
        return len(captured)

    assert queries(1) == queries(8)


def test_changes_are_masked_until_revealed_and_reveal_keeps_the_narrowing(held, company):
    client = staff("view_intakefile", "view_member", of=[company], rights=[rights.ACCESS, rights.REVEAL])
    text = client.get(url_of(held), {"show": "added"}).text
    assert [secret for secret in (tax_id(9), "1980-03-14") if secret in text] == []
    response = client.post(re.search(r'action="([^"#]+/reveal/[^"#]*)', text)[1])
    assert (names(response), "1980-03-14" in response.text) == (["Pat9"], True)
    assert AccessEvent.objects.get(action="reveal").subject == log.name_of(held)


def test_the_right_to_view_files_alone_shows_no_members_data_and_no_buttons(held, company):
    text = staff("view_intakefile", of=[company]).get(url_of(held)).text
    assert "Pat2" not in text
    assert "Releasing or discarding this file takes the permission" in text


def test_a_held_file_and_those_behind_it_link_to_each_other(admin_client, held, load):
    behind, free = load(xml_file(subscriber(20))), load(xml_file(subscriber(21), independent=True))
    text = admin_client.get(url_of(held)).text
    assert f'Waiting behind it: <a href="{url_of(behind)}">' in text
    assert url_of(free) not in text
    assert f'waits for <a href="{url_of(held)}">{held}</a>, which is held' in admin_client.get(url_of(behind)).text


def test_a_discarded_file_claims_no_changes(admin_client, held):
    text = confirmed(admin_client, url_of(held, "discard"), follow=True).text
    assert [words for words in ("What it", "Lose coverage", url_of(held, "reverse")) if words in text] == []


@pytest.mark.parametrize(("order", "born"), [("dmy", "1980-04-03"), ("mdy", "1980-03-04")])
def test_a_file_held_for_its_order_of_dates_asks_and_takes_the_answer(admin_client, load, profile, order, born):
    file = load(OPEN_DATES, profile=profile)
    text = admin_client.get(url_of(file)).text
    assert f'name="date_order" value="{order}"' in text
    assert ">Release<" not in text
    admin_client.post(url_of(file, "release"), {"date_order": "ymd"})
    assert status(file) == "held"
    admin_client.post(url_of(file, "release"), {"date_order": order})
    work.drain()
    assert member(1)["data"]["Person"]["BirthDate"] == born


@pytest.fixture
def second(load):
    load(xml_file(subscriber(1), subscriber(2)))
    return load(xml_file(subscriber(1), dependent(3, of=1)), full=True, as_of=date(2026, 7, 1))


def test_reverse_says_what_it_will_do_and_does_it_once_confirmed(second, company):
    client = staff("view_intakefile", "reverse_intakefile", of=[company])
    assert url_of(second, "reverse") in client.get(url_of(second)).text
    assert list(client.get(url_of(second, "reverse")).context["sizes"].values()) == ["1", "1"]
    assert status(second) == "completed"
    response = confirmed(client, url_of(second, "reverse"), follow=True)
    assert (
        said(response) == ["Reversed the file: 1 restored, 1 deactivated."] == [LogEntry.objects.get().change_message]
    )
    assert (len(members()), spans(2)) == (2, [("HLT", "2026-01-01")])
    assert f"Reversed by {client.user.username}" in response.text
    assert url_of(second, "reverse") not in response.text
    assert sorted(names(follow(client, response, "Undone by the reversal"))) == ["Kit3", "Pat2"]
    assert listed(client, FILES, status="reversed") == [second]
    assert second not in listed(client, FILES, status="completed")


def test_reverse_needs_the_permission(second, company):
    client = staff("change_intakefile", "release_intakefile", of=[company])
    assert url_of(second, "reverse") not in client.get(url_of(second)).text
    assert "reverse_chosen" not in client.get(FILES).text
    assert {client.get(url_of(second, "reverse")).status_code, client.post(url_of(second, "reverse")).status_code} == {
        403
    }


def test_a_refused_reversal_names_the_later_file(admin_client, second, load):
    later = load(xml_file(change(3, LastName="Lee")))
    [message] = said(admin_client.post(url_of(second, "reverse"), follow=True))
    assert f"file {later.pk}" in message.lower()
    assert status(second) == "completed"


def test_the_lists_action_leads_to_the_confirmation_for_one_file_only(admin_client, second, load):
    def act(*files):
        form = {"action": "reverse_chosen", "_selected_action": [file.pk for file in files]}
        return admin_client.post(FILES, form, follow=True)

    dry_run = load(xml_file(subscriber(7)), dry_run=True)
    assert act(second).redirect_chain == [(url_of(second, "reverse"), 302)]
    assert said(act(second, dry_run))[0].startswith("Select one file.")
    assert len(said(refused := act(dry_run))) == 1
    assert refused.redirect_chain[-1][0] == url_of(dry_run)
    assert status(second) == "completed"


@pytest.fixture
def deactivated(second):
    reversal.reverse(second, "rita")
    return Member.objects.get(active=False)


@pytest.mark.parametrize("query", ["", "kit", tax_id(3), tax_id(1)])
@pytest.mark.database
def test_the_list_and_the_search_give_a_deactivated_member_only_when_asked(admin_client, deactivated, query):
    def found(parameters):
        return admin_client.post(MEMBERS + parameters, {"q": query}, follow=True).context["cl"].result_list

    assert deactivated not in found("")
    assert found("?state=deactivated") == [deactivated]
    assert deactivated in found("?state=any")


@pytest.mark.database
def test_a_search_says_when_only_a_deactivated_member_has_the_id(admin_client, deactivated):
    assert "Only deactivated" in said(admin_client.post(MEMBERS, {"q": tax_id(3)}, follow=True))[0]


def test_a_deactivated_members_page_says_so_and_the_family_leaves_them_out(admin_client, deactivated, second):
    text = admin_client.get(url_of(deactivated)).text
    assert f'deactivated when <a href="{url_of(second)}">' in text
    assert ("Not covered today." in text, "in-force" in text) == (True, False)
    assert tax_id(3) not in text
    assert "Kit3" not in admin_client.get(url_of(Member.objects.get(number=tax_id(1)))).text


def test_the_history_explains_being_left_out_and_a_reversal(admin_client, deactivated, second):
    text = admin_client.get(url_of(Member.objects.get(number=tax_id(2)))).text
    words = " ".join(re.sub("<[^>]+>", "", text).split())
    assert words.index(f"Restored when rita reversed {second}") < words.index(f"Left out of {second}")


@pytest.mark.browser
def test_a_held_file_is_looked_over_released_and_reversed(page, sign_in, shot, held, load, company, profile):
    load(xml_file(subscriber(20)))
    sign_in(in_group("Intake operator", of=[company]).user)
    page.goto(url_of(held))
    shot("file-held")
    page.get_by_role("link", name="6 Lose coverage").click()
    page.locator("[aria-current]", has_text="Coverage ends").wait_for()
    assert page.locator(".change-set tbody").count() == 6
    page.get_by_role("button", name="Release").click()
    page.get_by_role("button", name="Release the file").click()
    page.get_by_text("Released the file.").wait_for()
    work.drain()
    page.get_by_role("link", name="Reverse", exact=True).click()
    page.get_by_text("People it changed, who are restored").wait_for()
    shot("file-reverse")
    page.get_by_role("button", name="Reverse the file").click()
    page.get_by_text("7 restored, 1 deactivated").wait_for()
    shot("file-reversed")
    page.get_by_role("link", name="Pat9 Rao").click()
    page.get_by_text("This member was deactivated").wait_for()
    shot("member-deactivated")
    page.goto(url_of(load(OPEN_DATES, profile=profile)))
    shot("file-date-order")
    page.goto(FILES)
    shot("files-reversed")
