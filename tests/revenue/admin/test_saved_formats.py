"""Saved formats, previews and the vendor's codes, as a member of the Analyst group meets them."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from engine.errors import Refused
from engine.models import Company, DropFolder, Run
from engine.nodes import work
from revenue.models import Finding, ImportFile, MeterEvent, Reading, SavedFormat, ServicePoint
from revenue.services import multipliers
from revenue.services.file_type import METER_FILES
from revenue.services.importing import reading
from tests.groups import ready_made
from tests.staff import program, said, staff

CODED = "meter,timestamp,kwh,quality\nA,2024-03-02,3,e52\nB,2024-03-01,9,A\nA,2024-03-01,1.5,A\nA,2024-03-03,4,E52\n"
EVENTS = "service_point,timestamp,event\nA,2024-03-01,Meter Removed\nA,2024-03-02,Low battery\nA,2024-03-03,outage\n"
IMPORTS, FORMATS = "/admin/revenue/importfile", "/admin/revenue/savedformat"


@pytest.fixture
def analyst(company):
    client = staff(of=[company])
    client.user.groups.add(ready_made("Analyst"))
    return client


@pytest.fixture
def saved(company):
    return SavedFormat.objects.create(company=company, name="Head end", options={"point_column": "meter"})


def answer(code, meaning):
    return {f"code_{code.encode().hex()}": meaning}


def preview(client, text, **choices):
    form = {"file": SimpleUploadedFile("sent.csv", text.encode()), "preview": "1", **choices}
    return client.post(f"{IMPORTS}/add/", form, follow=True)


def post(client, file, view, **form):
    response = client.post(f"{IMPORTS}/{file.pk}/{view}/", form, follow=True)
    work.drain()
    return response


def qualities():
    return list(Reading.objects.filter(point__number="A").order_by("day").values_list("quality", flat=True))


def format_form(saved, *rows, **choices):
    form = {"name": saved.name, "codes-TOTAL_FORMS": len(rows), "codes-INITIAL_FORMS": 0, **saved.options, **choices}
    for place, (code, meaning) in enumerate(rows):
        form |= {f"codes-{place}-code": code, f"codes-{place}-meaning": meaning}
    return form


def test_a_preview_shows_the_first_day_of_any_batch_and_stores_nothing(analyst, monkeypatch):
    monkeypatch.setitem(reading.MOST_IN_A_BATCH, "readings", 1)
    page = preview(analyst, CODED, point_column="meter")
    assert page.context["first_day"]["title"] == "The first day, 2024-03-01, of service point A: 1.5 kWh"
    assert page.context["first_day"]["rows"] == [["Whole day", "1.5", "Actual"]]
    assert (page.context["status"], "e52 (2 rows)" in page.text) == ("checked", True)
    assert not ServicePoint.objects.exists()


def test_a_wide_export_in_wh_is_previewed_as_intervals_in_kwh_with_its_points_multiplier(analyst, company):
    multipliers.change(ServicePoint.objects.create(company=company, number="A", timezone="UTC"), None, 40 * 10**6, "me")
    hours = ",".join(f"{hour:02}:00" for hour in range(24))
    page = preview(analyst, f"service_point,date,quality,{hours}\nA,2024-03-01,E52{',250' * 24}\n", unit="Wh")
    page = post(analyst, page.context["original"], "choose", again="1", unit="Wh", **answer("E52", "estimated"))
    assert page.context["first_day"]["rows"] == [[f"{hour:02}:00 UTC", "0.25", "Estimated"] for hour in range(24)]
    assert "has the multiplier 40" in page.text


def test_a_format_keeps_the_date_order_that_a_nights_file_does_not_show(analyst, meters):
    page = preview(analyst, "service_point,timestamp,kwh\nA,03/31/2024,5\n")
    post(analyst, page.context["original"], "choose", save_as="Nightly")
    meters("service_point,timestamp,kwh\nA,04/01/2024,6\n", format="Nightly")
    first, second = Reading.objects.order_by("day").values_list("day", flat=True)
    assert second == first + 1


def test_a_register_is_previewed_as_its_reads(analyst):
    rows = "".join(f"A,2024-03-0{day} 00:00,{5000 + 10 * day}\n" for day in range(1, 5))
    table = preview(analyst, f"service_point,timestamp,kwh\n{rows}", register="on").context["first_day"]
    assert [row[1] for row in table["rows"]] == ["5,010"]


def test_events_and_service_points_are_previewed_too(analyst):
    assert preview(analyst, EVENTS).context["first_day"]["rows"] == [["A", "Whole day", "Outage"]]
    table = preview(analyst, "service_point,peer_group,active\nA,Flats,no\n").context["first_day"]
    assert {"A", "Flats", "No"} <= set(table["rows"][0])
    assert not ServicePoint.objects.exists()


def test_choices_are_changed_saved_and_imported_from_the_preview(analyst, meters):
    page = preview(analyst, CODED)
    file = page.context["original"]
    assert "The file would be refused." in page.text
    assert "-column" not in page.context["original"].preview["refusal"]
    assert not Run.objects.filter(status="refused").exists()
    assert post(analyst, file, "choose", again="1", point_column="meter").context["first_day"]
    assert "Say what this code means." in post(analyst, file, "choose", point_column="meter").text
    for _ in range(2):
        post(analyst, file, "choose", point_column="meter", save_as="Head end", **answer("e52", "estimated"))
    assert (qualities(), ImportFile.objects.count()) == ([0, 1, 1], 2)
    assert meters(CODED.replace("A,2", "C,2"), format="HEAD END").run.counts == {"imported": 4}


def test_a_preview_does_not_hide_that_a_file_was_already_loaded(analyst, meters):
    text = "service_point,timestamp,kwh\nA,2024-03-01,1\n"
    meters(text)
    assert "already loaded" in said(post(analyst, preview(analyst, text).context["original"], "choose"))[0]


def test_a_choice_that_is_cleared_in_a_preview_leaves_the_format_as_it_was(analyst, saved):
    file = preview(analyst, EVENTS, format=saved.pk).context["original"]
    assert post(analyst, file, "choose", again="1").context["first_day"]
    assert SavedFormat.objects.get().options == {"point_column": "meter"}


def test_another_format_is_never_overwritten_and_what_was_typed_stays(analyst, meters, saved):
    file = meters(CODED, point_column="meter")
    page = post(analyst, file, "release", save_as="head END", **answer("e52", "suspect"))
    assert "already" in said(page)[0]
    assert ('value="suspect" selected' in page.text, page.context["status"]) == (True, "held")


def test_an_unknown_code_holds_its_file_and_is_asked_once(analyst, meters, saved):
    first, second = meters(CODED, format=saved), meters(CODED.replace("A,2", "C,2"), format=saved)
    assert (first.run.status, first.run.counts, Reading.objects.count()) == ("held", {"pending": 4}, 0)
    post(analyst, first, "release", **answer("e52", "estimated"))
    assert [METER_FILES.find(each.pk).run.counts for each in (first, second)] == [{"imported": 4}] * 2
    assert (qualities(), saved.code_tables()) == ([0, 1, 1], {"quality_codes": {"e52": "estimated"}})


@pytest.mark.database
def test_an_ignored_event_is_counted_and_not_stored(analyst, meters):
    file = meters(EVENTS)
    post(analyst, file, "release", **answer("Meter Removed", "tamper"), **answer("Low battery", "ignore"))
    assert METER_FILES.find(file.pk).run.counts == {"imported": 2, "ignored": 1}
    assert sorted(MeterEvent.objects.values_list("type", flat=True)) == ["outage", "tamper"]


def test_a_meaning_is_proposed_but_never_chosen(analyst):
    page = preview(analyst, f"{EVENTS}A,2024-03-04,Terminal Cover Removed\n")
    assert "Its words suggest Cover opened." in page.text and "Choose Tamper if" in page.text
    assert [field.value() for field in page.context["form"].questions()] == [""] * 3
    assert "Say what this code means." in post(analyst, page.context["original"], "choose").text
    assert not MeterEvent.objects.exists()


@pytest.mark.parametrize(("meaning", "found"), [("tamper", ["meter-event"]), ("meter-exchange", [])])
def test_a_format_says_whether_a_removed_meter_is_a_finding(meters, task, company, meaning, found):
    saved = SavedFormat.objects.create(company=company, name="Alarms")
    saved.codes.create(code="Meter Removed", meaning=meaning)
    meters("service_point,timestamp,kwh\nA,2024-03-05,9\n")
    meters("service_point,timestamp,event\nA,2024-03-01,METER REMOVED\n", format=saved)
    task()
    assert list(Finding.objects.values_list("tamper_type", flat=True)) == found


def test_a_mistake_rejects_its_rows_and_is_not_saved(analyst, meters, saved):
    post(analyst, file := meters(CODED, format=saved), "release", **answer("e52", "reject"))
    assert (METER_FILES.find(file.pk).run.counts, saved.code_tables()) == ({"imported": 2, "rejected": 2}, {})


def test_a_code_that_is_added_on_the_formats_page_lets_its_file_go_on(analyst, meters, saved):
    meters(CODED, format=saved)
    url = f"{FORMATS}/{saved.pk}/change/"
    assert "in the table already" in analyst.post(url, format_form(saved, ("E52", "actual"), ("e52", "suspect"))).text
    assert "Mars" in analyst.post(url, format_form(saved, timezone="Mars")).text
    analyst.post(url, format_form(saved, ("E52", "suspect"), ("A", "estimated")))
    work.drain()
    assert qualities() == [1, 2, 2]


def test_a_file_keeps_the_choices_that_it_was_read_with(analyst, meters, saved):
    saved.codes.create(code="E52", meaning="estimated")
    file = meters(CODED, format=saved, timezone="UTC")
    assert analyst.post(f"{FORMATS}/{saved.pk}/delete/", {"post": "yes"}).status_code == 302
    page = analyst.get(f"{IMPORTS}/{file.pk}/change/").context
    assert (page["facts"]["Service point column"], page["codes"]) == ("meter", [("e52", 2, "Estimated")])


def test_a_column_of_hundreds_of_unknown_values_is_refused(meters):
    rows = "".join(f"P{number},2024-03-01,1,Q{number}\n" for number in range(301))
    assert "hardly codes" in meters(f"service_point,timestamp,kwh,quality\n{rows}").run.message


def test_a_command_names_the_format_and_may_release_without_answers(sluice, saved, tmp_path):
    (path := tmp_path / "sent.csv").write_text(CODED)
    assert sluice("revenue", "import", str(path), "--format", "Other").status == 1
    held = sluice("revenue", "import", str(path), "--format", "head end", "--json")
    assert (held.status, held.json["status"], '"e52"' in held.json["reason"]) == (3, "held", True)
    assert sluice("revenue", "release", str(held.json["file"]), "--json").json["counts"]["rejected"] == 2


def test_a_program_names_the_format(company, saved):
    form = {"file": SimpleUploadedFile("sent.csv", CODED.encode()), "format": "Head end"}
    assert program("add_importfile", of=[company]).post("/api/v1/revenue/files", form).status_code == 202
    assert ImportFile.objects.get().options == {"point_column": "meter"}


def test_a_drop_folder_uses_its_format_which_then_cannot_be_deleted(analyst, company, saved):
    folder = DropFolder.objects.create(company=company, kind="readings", path="meters", options={"format": saved.pk})
    file, _ = METER_FILES.take(folder, SimpleUploadedFile("sent.csv", CODED.encode()).file, "sent.csv", "folder")
    assert (file.saved_format, file.options) == (saved, saved.options)
    assert "The drop folder meters" in analyst.post(f"{FORMATS}/{saved.pk}/delete/", {"post": "yes"}).text


def test_another_companys_format_is_out_of_reach(analyst, meters):
    theirs = SavedFormat.objects.create(company=Company.objects.create(name="Other"), name="Theirs")
    assert "Theirs" not in analyst.get(f"{IMPORTS}/add/").text
    for chosen in (theirs, "Theirs"):
        with pytest.raises(Refused):
            meters(CODED, format=chosen)


def test_who_may_only_look_sees_the_codes_and_answers_none(company, meters, saved):
    auditor, file = staff("view_importfile", "view_savedformat", of=[company]), meters(CODED, format=saved)
    assert "Not known" in auditor.get(f"{IMPORTS}/{file.pk}/change/").text
    assert "Service point column: meter" in auditor.get(f"{FORMATS}/{saved.pk}/change/").text
    assert [post(auditor, file, view).status_code for view in ("release", "choose")] == [403, 403]


def test_an_analyst_previews_answers_saves_and_imports_in_the_browser(page, sign_in, shot, analyst, tmp_path):
    (path := tmp_path / "march.csv").write_text(CODED)
    sign_in(analyst.user)
    page.goto(f"{IMPORTS}/add/")
    page.get_by_label("File:").set_input_files(path)
    shot("format-upload")
    page.get_by_role("button", name="Preview").click()
    page.get_by_label("Service point column").fill("meter")
    page.get_by_role("button", name="Preview again").click()
    page.get_by_label("e52 (2 rows)").select_option("Estimated")
    page.get_by_label("Save as a format").fill("Head end")
    shot("format-preview")
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_text("is stored and queued").wait_for()
    work.drain()
    assert qualities() == [0, 1, 1]
    page.get_by_role("link", name="Head end").click()
    assert page.get_by_label("Service point column").input_value() == "meter"
    shot("format")
