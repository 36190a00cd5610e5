"""Large, repeatable enrollment files for examples/intake/schema.xml. All people in them are invented."""

import random
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import islice
from pathlib import Path
from xml.sax.saxutils import escape

FIRST_NAMES = ["Amara", "Ben", "Chloe", "Dev", "Elena", "Farid", "Grace", "Hugo", "Isaac", "Jun", "Kofi", "Lena"]
LAST_NAMES = ["Abbott", "Baptiste", "Chen", "Dubois", "Eze", "Fischer", "Garcia", "Ito", "Kowalski", "O'Brien"]
TOWNS = [("Boston", "MA", "02134"), ("Austin", "TX", "73301"), ("Fresno", "CA", "93650")]
HEADINGS = (
    "SSN,Subscriber ID,Relationship,First Name,Last Name,Date of Birth,Gender,Annual Salary,"
    "Street,City,State,ZIP,Plan,Coverage Start,Coverage End\n"
)
HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<dataIntakeScenario>
  <pathToMemberId>Member/Person/Fields/TaxId</pathToMemberId>
  <pathToRecordGroupId>Member/Person/Fields/SubscriberId</pathToRecordGroupId>
  <groupCustomerNumber>2012</groupCustomerNumber>
  <profileName>Enrollment</profileName>
  <independent>No</independent>
  <testFile>
    <fields><field NAME="ExpectedRecordCount" TYPE="INTEGER">{count}</field></fields>
"""
RECORD = """    <testRecord><oipa:GroupMemberIntakeRecord xmlns:oipa="http://xmlns.oracle.com/insurance/oipa/v1"><Member>
{entities}    </Member></oipa:GroupMemberIntakeRecord></testRecord>
"""


def write_xml(path: Path, count: int, members: Iterator[str] | None = None) -> None:
    with path.open("w", encoding="utf-8") as out:
        out.write(HEAD.format(count=count))
        out.writelines(RECORD.format(entities=entities) for entities in islice(members or _members(), count))
        out.write("  </testFile>\n</dataIntakeScenario>\n")


def write_csv(path: Path, count: int) -> int:
    """`count` rows, one for each coverage. Gives the number of members."""
    rows = ([*person.values(), *home.values(), *span.values()] for person, home, spans in _people() for span in spans)
    members, last = 0, ""
    with path.open("w", encoding="utf-8") as out:
        out.write(HEADINGS)
        for row in islice(rows, count):
            out.write(",".join(row) + "\n")
            members, last = members + (row[0] != last), row[0]
    return members


def write_roster(path: Path, members: int, moved_every: int = 0) -> int:
    """So many members, with a row for each coverage. Gives the number who are at a new address."""
    moved = range(0, members, moved_every) if moved_every else range(0)
    with path.open("w", encoding="utf-8") as out:
        out.write(HEADINGS)
        for place, (person, home, spans) in enumerate(islice(_people(), members)):
            address = home | {"Street": "5 Oak Ave"} if place in moved else home
            out.writelines(",".join([*person.values(), *address.values(), *span.values()]) + "\n" for span in spans)
    return len(moved)


def write_both_ways(long: Path, wide: Path, count: int) -> None:
    """The same `count` members, with a row for each coverage, and with columns for each line."""
    of_lines = ",".join(f"{line} {part}" for line in ("Medical", "Dental") for part in ("Plan", "Start", "Term Date"))
    with long.open("w", encoding="utf-8") as long_out, wide.open("w", encoding="utf-8") as wide_out:
        long_out.write(HEADINGS)
        wide_out.write(HEADINGS.replace("Plan,Coverage Start,Coverage End", of_lines))
        for person, home, spans in islice(_people(), count):
            who = ",".join([*person.values(), *home.values()])
            *dental, medical = cells = [",".join(span.values()) for span in spans]
            long_out.writelines(f"{who},{each}\n" for each in cells)
            wide_out.write(f"{who},{medical},{dental[0] if dental else 'Waived,,'}\n")


def _members() -> Iterator[str]:
    for person, home, spans in _people():
        coverage = "".join(entity("Coverage", **span) for span in spans)
        yield entity("Person", **person) + entity("Address", **home) + coverage


def _people() -> Iterator[tuple[dict[str, str], dict[str, str], list[dict[str, str]]]]:
    rng, number = random.Random(1), 910_000_000
    while True:
        family, last = str(number), rng.choice(LAST_NAMES)
        city, state, postal_code = rng.choice(TOWNS)
        home = {"Street": f"{rng.randint(1, 999)} Elm St", "City": city, "State": state, "PostalCode": postal_code}
        start = "2026-04-01" if rng.random() < 0.1 else "2026-01-01"
        spans = [{"PlanCode": "DEN", "StartDate": start, "EndDate": ""}] if rng.random() < 0.2 else []
        end = "2026-06-30" if rng.random() < 0.1 else ""
        spans.append({"PlanCode": rng.choice(["HLT", "HLT", "HDP"]), "StartDate": start, "EndDate": end})
        for place, first in enumerate(rng.sample(FIRST_NAMES, rng.choice([1, 1, 2, 3, 4, 5]))):
            year = rng.randint(1960, 1998) if place < 2 else rng.randint(2004, 2024)
            person = {
                "TaxId": str(number),
                "SubscriberId": family,
                "Relationship": ["Self", "Spouse", "Child"][min(place, 2)],
                "FirstName": first,
                "LastName": last,
                "BirthDate": str(date(year, 1, 1) + timedelta(rng.randrange(365))),
                "Gender": rng.choice("FM"),
                "Salary": "" if place else f"{rng.randrange(30_000, 180_000, 250)}.00",
            }
            yield person, home, spans
            number += 1


def entity(name: str, **fields: str) -> str:
    body = "".join(f"<{field}>{escape(text)}</{field}>" for field, text in fields.items() if text)
    return f"      <{name}><Fields>{body}</Fields></{name}>\n"
