import csv
import io
import json
import random
from datetime import date, timedelta

import pytest

from engine.nodes import work
from intake.models import IntakeFile, IntakeProfile, StagedRows
from intake.rules.readers.tables.columns import FIX_HEADING, heading_of, sample
from intake.rules.readers.tables.table_records import HANDFUL
from intake.services import loads
from intake.services.definitions.layouts import schema_of
from intake.services.reports import problems_in
from tests.builders import EXAMPLES, members, records_in, status
from tests.intake.loading.sheets import as_csv, workbook
from tests.intake.loading.steps import edit

EXPECTED = json.loads((EXAMPLES / "families.members.json").read_text())
CENSUS = (EXAMPLES / "census.csv").read_text(encoding="utf-8")
AMARA = {
    "SSN": "900110001",
    "Subscriber ID": "",
    "Relationship": "Self",
    "First Name": "Amara",
    "Last Name": "Okafor",
    "DOB": "1980-03-14",
    "Annual Salary": "",
    "Plan": "HLT",
    "Coverage Start": "2026-01-01",
}


def row(ssn="900110001", **cells):
    names = {"family": "Subscriber ID", "role": "Relationship", "first": "First Name", "last": "Last Name"}
    names |= {"born": "DOB", "salary": "Annual Salary", "plan": "Plan", "start": "Coverage Start"}
    return list((AMARA | {"SSN": ssn} | {names[name]: value for name, value in cells.items()}).values())


def table(*rows):
    return as_csv([list(AMARA), *rows])


def problems(file):
    return [(p.line, p.field.rpartition("/")[2], p.message) for _, p in problems_in(file)]


def people(name):
    return [found["data"]["Person"].get(name) for found in members()]


@pytest.fixture
def send(load, profile):
    return lambda source, **options: load(source, profile=profile, **options)


def remembered():
    return IntakeProfile.objects.get().date_order


@pytest.mark.parametrize("path", [EXAMPLES / "census.csv", *sorted((EXAMPLES / "census-as-saved").iterdir())])
def test_each_example_gives_the_stated_members(send, path):
    assert send(path).run.counts == {"added": 6}
    assert members() == EXPECTED
    assert not StagedRows.objects.exists()


def saved_somehow(rng):
    head, *rows = csv.reader(io.StringIO(CENSUS))
    kind, comma = rng.choice(["csv", "csv", "xlsx", "xls"]), rng.random() < 0.5
    form = rng.choice(["%Y-%m-%d", "%m/%d/%y", "%d.%m.%Y", "%d/%m/%y", "%d-%b-%y", "%B %d, %Y", "%m/%d/%Y 0:00", ""])
    symbol = rng.choice(["{}", "${} ", "{} €"])

    def spelled(heading, text):
        typed = kind != "csv" and rng.random() < 0.5
        if text and heading in ("Date of Birth", "Coverage Start", "Coverage End"):
            day = date.fromisoformat(text)
            if not form:
                serial = (day - date(1899, 12, 30)).days
                return serial if typed else str(serial)
            return day if typed and day.day < 13 else day.strftime(form)
        if text and heading == "Annual Salary":
            money = f"{float(text):,.2f}"
            return float(text) if typed else symbol.format(money.translate({44: 46, 46: 44}) if comma else money)
        return int(text) if typed and text.isdigit() else text

    order = rng.sample(range(len(head)), len(head))
    body = [["note", *(spelled(head[at], cells[at]) for at in order)] for cells in rows]
    body += [[]] * rng.randrange(3)
    rng.shuffle(body)
    top = rng.choice([[], [["Census, 2026"], []]])
    foot = rng.choice([[], [[], ["", "Total"]], [["", "Exported by payroll"]]])
    whole = [*top, ["Remark", *(rng.choice([str, str.upper])(head[at]) for at in order)], *body, *foot]
    if kind != "csv":
        return workbook(kind, whole)
    return as_csv(whole, rng.choice(",;\t|"), rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


@pytest.mark.parametrize("seed", range(30))
def test_any_way_of_saving_a_roster_gives_the_same_members(send, batch_size, seed):
    rng = random.Random(seed)
    batch_size(rng.choice([2, 1000]))
    file = send(saved_somehow(rng))
    assert (file.run.counts, problems(file)) == ({"added": 6}, [])
    assert members() == EXPECTED
    assert "Columns that match no field were ignored: Remark." in file.notices


def test_an_id_exported_as_a_float_is_the_same_id(send):
    send(table(row("900110001.0", family="900110001.0")))
    assert people("TaxId") == people("SubscriberId") == ["900110001"]


def test_a_million_empty_rows_are_passed_over(send):
    file = send(table(row()) + b",,,,\n" * 10**6 + as_csv([row("900110002", born="x")]))
    assert file.run.counts == {"added": 1, "rejected": 1}
    assert problems(file)[0][:2] == (1_000_003, "BirthDate")


def test_a_workbook_may_go_on_after_a_million_empty_rows(send):
    wide = [*AMARA, *"abcdefgh"]
    file = send(workbook("xlsx", {0: wide, 1: row(), 1_000_000: row("900110002", born="x")}))
    assert file.run.counts == {"added": 1, "rejected": 1}
    assert problems(file)[0][:2] == (1_000_001, "BirthDate")


def test_totals_and_notes_are_listed_and_a_damaged_last_row_is_rejected(send):
    file = send(table(row(), ["Subtotal", "", "", "", "", "", "5"], ["90011"], ["Printed on 1 May"]))
    assert file.run.counts == {"added": 1, "rejected": 1}
    assert file.notices == ["Rows of totals or notes were ignored: 3, 5."]


@pytest.mark.parametrize("kind", ["xlsx", "xls"])
def test_an_id_in_a_number_cell_gets_its_zeros_back(send, kind):
    send(workbook(kind, [list(AMARA), row(110001, family=110001), row(110002, family=110001, role="Child")]))
    assert [(each["id"], each["subscriber"]) for each in members()] == [
        ("000110001", "000110001"),
        ("000110002", "000110001"),
    ]


@pytest.mark.parametrize(
    ("cells", "field", "cause"),
    [
        (row("90011001"), "TaxId", "leading zeros"),
        (row("090011001", family="90011001"), "SubscriberId", "leading zeros"),
        (row("9.00E+08"), "TaxId", "spreadsheet shortens"),
        (row(last="#N/A"), "LastName", "spreadsheet's error"),
        (row(born="31480"), "BirthDate", "not certain"),
        ([*row(), "more"], "", "past the last heading"),
    ],
)
def test_a_mangled_cell_is_rejected_with_its_cause(send, cells, field, cause):
    [(line, found, message)] = problems(send(table(cells, row("900110009"))))
    assert (line, found) == (2, field)
    assert cause in message
    assert not any(secret in message for secret in ("9001", "9.00", "31480"))


@pytest.mark.parametrize("kind", ["xlsx", "xls"])
def test_a_percent_cell_is_what_it_shows(send, profile, kind):
    edit(profile, "<DataType>Money", "<DataType>Percent")
    send(workbook(kind, [list(AMARA), row(salary=(0.125, "0.0%")), row("900110002", salary=0.5)]))
    assert people("Salary") == ["12.5", "0.5"]


def test_serial_numbers_count_from_the_workbooks_own_first_day(send):
    send(workbook("xlsx", [list(AMARA), row(born=29294)], date_1904=True))
    assert people("BirthDate") == [str(date(1904, 1, 1) + timedelta(29294))]


@pytest.mark.parametrize(
    ("other", "salaries"), [("5,50", ["72000.00", "5.50"]), ("5.50", ["72.00", "5.50"]), ("5", ["5.00"])]
)
def test_the_other_amounts_settle_the_decimal_mark(send, other, salaries):
    send(table(row(salary="72.000"), row("900110002", salary=other)))
    assert people("Salary") == salaries


def test_a_two_digit_year_takes_the_latest_century_that_fits(send):
    year = date.today().year + 5
    send(
        table(
            row(born=f"3/14/{year % 100}", start=f"1/1/{year % 100}"),
            row("900110002", start=f"1/1/{(year + 20) % 100}"),
        )
    )
    assert people("BirthDate")[0] == f"{year - 100}-03-14"
    assert [each["data"]["Coverage"][0]["StartDate"] for each in members()] == [f"{year}-01-01", f"{year - 80}-01-01"]


def test_dates_in_both_orders_refuse_the_file_unless_a_person_gives_one(send):
    data = table(row(born="14/03/1980"), row("900110002", born="03/14/1980"))
    file = send(data)
    assert status(file) == "refused"
    assert "Row 2" in file.run.message
    assert "row 3" in file.run.message
    assert send(data, date_order="mdy").run.counts == {"added": 1, "rejected": 1}


def test_an_open_order_holds_the_file_and_the_answer_is_remembered(send):
    file = send(table(row(born="03/04/1980")))
    assert (status(file), file.holds) == ("held", {"date_order": 1})
    assert "could have its day or its month first" in file.run.message
    loads.release(file, "tester", "dmy")
    work.drain()
    assert (people("BirthDate"), remembered()) == (["1980-04-03"], "dmy")


def test_dates_that_read_the_same_both_ways_need_no_order(send):
    assert status(send(table(row(born="04/04/1980", start="1/1/26")))) == "completed"
    assert remembered() == ""


def test_the_profile_remembers_the_first_real_load_that_shows_the_order(send):
    send(table(row(born="14/03/1980")), dry_run=True)
    assert remembered() == ""
    send(table(row(born="03/14/1980")))
    send(table(row(born="15/03/1980")))
    send(table(row(born="03/04/1980")))
    assert (people("BirthDate"), remembered()) == (["1980-03-04"], "mdy")


@pytest.mark.database
def test_an_open_order_waits_for_an_earlier_file_that_may_settle_it(queue, profile, at):
    first = queue(table(row(born="14/03/1980")), profile=profile)
    second = queue(table(row("900110002", born="03/04/1980")), profile=profile)
    overtaken = []

    def overtake(lease):
        if lease.run == first.run and not overtaken:
            overtaken.append(lease)
            work.work_one()

    with at("claimed", overtake):
        work.drain()
    assert status(second) == "completed"
    assert people("BirthDate") == ["1980-03-14", "1980-04-03"]


@pytest.mark.parametrize("size", [1, 1000])
def test_a_members_rows_are_one_record_wherever_they_stand(send, batch_size, size):
    batch_size(size)
    child = {"family": "900110001", "role": "Child", "first": "Zoë", "born": "2015-06-30"}
    file = send(
        table(
            row(salary="5"),
            row("", **child),
            row("900110002"),
            row("900-11-0001", last="Ito", born="", plan="DEN"),
            row("", **child | {"first": "ZOE", "born": "6/30/15"}, plan="DEN"),
            row("900110002", plan="DEN", start=""),
        )
    )
    assert [(record.line, record.outcome) for record in records_in(file)] == [
        (2, "added"),
        (3, "added"),
        (4, "rejected"),
    ]
    assert (7, "StartDate") in [problem[:2] for problem in problems(file)]
    assert [len(each["data"]["Coverage"]) for each in members()] == [2, 2]
    amara = next(each["data"]["Person"] for each in members() if each["id"])
    assert (amara["LastName"], amara["Salary"], amara["BirthDate"]) == ("Ito", "5.00", "1980-03-14")
    [(line, _, message, warns, *_)] = file.records.get(number=1).read_problems
    assert (line, warns) == (5, True)
    assert "row 2" in message


def test_a_mistake_that_is_repeated_far_below_is_reported_again(send):
    rows = [
        row(str(900110001 + place), born="soon" if place in (0, HANDFUL) else "1980-03-14")
        for place in range(HANDFUL + 2)
    ]
    file = send(table(*rows))
    assert file.run.counts == {"added": HANDFUL, "rejected": 2}
    assert [line for line, _, _ in problems(file)] == [2, HANDFUL + 2]


def test_a_dependents_row_without_the_id_joins_the_one_with_it(send):
    child = {"family": "900110001", "role": "Child", "first": "Ada"}
    assert send(table(row(), row("", **child), row("900110002", **child, plan="DEN"))).run.counts == {"added": 2}


@pytest.mark.parametrize("other", [{"born": "1981-03-14"}, {"first": "Ben"}])
def test_rows_that_give_one_id_to_two_people_are_rejected_naming_each_other(send, other):
    file = send(table(row(), row("900110002"), row(**other)))
    assert file.run.counts == {"added": 1, "rejected": 2}
    (one, _, first), (two, _, second) = problems(file)
    assert (one, two) == (2, 4)
    assert "row 4" in first
    assert "row 2" in second
    assert "198" not in first + second


def test_a_dependent_follows_the_subscriber_above_only_if_the_profile_says_so(send):
    rows = [row(), row("900110002", role="Child")]
    assert send(table(*rows)).run.counts == {"added": 1, "rejected": 1}
    IntakeProfile.objects.update(subscriber_above=True)
    send(table(*rows))
    assert people("SubscriberId") == ["900110001", "900110001"]


@pytest.mark.parametrize("bad", [row("9001"), row("900110003", role="Slef"), row("900110003", born="x"), row("")])
def test_a_dependent_never_falls_to_the_subscriber_before_their_own(send, bad):
    IntakeProfile.objects.update(subscriber_above=True)
    assert send(table(row(), bad, row("900110002", role="Child"))).run.counts == {"added": 1, "rejected": 2}


def test_a_table_of_rejected_records_is_never_full(send):
    IntakeProfile.objects.update(full_by_default=True)
    file = send(as_csv([[FIX_HEADING, *AMARA], ["The value is wrong.", *row()]]))
    assert (file.full, file.notices, file.format) == (False, [], IntakeFile.Format.TABLE)


def test_a_table_without_the_member_id_is_refused_by_its_heading(send):
    assert "row 1 lack SSN" in send(b"First Name,DOB\nAmara,1980-03-14\n").run.message


def test_a_heading_that_two_fields_share_needs_its_entity(profile):
    edit(profile, "<Name>City</Name><Display>City", "<Name>Gender</Name><Display>Gender")
    profile.refresh_from_db()
    schema = schema_of(profile.current)
    assert heading_of(schema, schema.fields["Member/Address/Fields/Gender"]) == "Address Gender"
    assert sample(io.BytesIO(b"SSN,Gender\n1,F"), schema).matched == [schema.member_id, None]


def test_a_preview_finds_unknown_headings_under_a_title(profile):
    data = b"The staff of Harbor Tools in May\n\nNr;Vorname;Geboren\n1;Amara;14.03.1980\n2;Ben\n"
    found = sample(io.BytesIO(data), schema_of(profile.current))
    assert (found.headings, found.complete) == (["Nr", "Vorname", "Geboren"], False)
    assert found.rows == [["1", "Amara", "14.03.1980"], ["2", "Ben", ""]]
