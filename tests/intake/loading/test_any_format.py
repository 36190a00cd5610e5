"""The same roster gives the same members, whatever the format that it is sent in."""

import csv
import io
from datetime import date, timedelta
from random import Random
from xml.sax.saxutils import escape

import pytest

from intake.services.definitions.first_profile import set_up
from tests.builders import errors, members, status, tax_id, x12_file, xml_file

LINES = {"Medical": ("HLT", ["GOLD", "HDHP 3000"]), "Dental": ("DEN", ["SMILE"]), "Vision": ("VIS", ["SIGHT"])}
TIERS = {"Employee only": "EMP", "Employee and spouse": "ESP", "Family": "FAM"}
RELATIONSHIPS = {"Self": "Y*18", "Spouse": "N*01", "Child": "N*19"}
WIDE = {"PlanCode": "Plan", "Tier": "Tier", "StartDate": "Effective Date", "EndDate": "Term Date"}


def roster(random):
    """Members' data as it is to be stored. A dependent has some of the subscriber's coverage."""
    people = []
    for head in range(10, 130, 10):
        cobra = random.choice(["No", "No", "Yes"])
        spans = [_span(random, line, cobra) for line in random.sample(list(LINES), random.randint(1, 3))]
        address = {"Street": f"{head} Elm St, Rear", "City": "Boston", "State": "MA", "PostalCode": "02134"}
        address |= random.choice([{}, {"Street2": "Apt 4"}])
        for place, relationship in enumerate(["Self", "Spouse", "Child", "Child"][: random.randint(1, 4)]):
            person = {
                "TaxId": tax_id(head + place),
                "SubscriberId": tax_id(head),
                "Relationship": relationship,
                "FirstName": ["Zoë", "Al", "Mary Jo", "Renée"][place],
                "LastName": random.choice(["O'Brien", "Núñez", "Lee-Ames"]),
                "BirthDate": str(date(1960, 1, 1) + timedelta(random.randrange(20_000))),
                "Gender": random.choice("FM"),
            }
            own = random.sample(spans, random.randint(1, len(spans))) if place else spans
            data = {"Person": person, "Address": address, "Coverage": sorted(own, key=lambda span: span["PlanCode"])}
            people.append(data | ({} if place else {"Employment": {"HireDate": f"20{random.randint(10, 25)}-04-01"}}))
    random.shuffle(people)
    return people


def _span(random, line, cobra):
    span = {"Line": line, "PlanCode": random.choice(LINES[line][1]), "Tier": random.choice(list(TIERS)), "Cobra": cobra}
    return span | {"StartDate": f"2026-0{random.randint(1, 6)}-01"} | random.choice([{}, {"EndDate": "2026-11-30"}])


def _flat(data):
    return data["Person"] | data["Address"] | data.get("Employment", {})


def _csv(rows):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(dict.fromkeys(name for row in rows for name in row)))
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue().encode()


def long_table(people):
    return _csv([_flat(data) | span for data in people for span in data["Coverage"]])


def wide_table(people):
    def row(data):
        cells = {f"{line} Plan": "Waived" for line in LINES} | {"COBRA": data["Coverage"][0]["Cobra"]}
        for span in data["Coverage"]:
            cells |= {f"{span['Line']} {heading}": span.get(name, "") for name, heading in WIDE.items()}
        return _flat(data) | cells

    return _csv(list(map(row, people)))


def xml(people):
    def entity(name, values):
        fields = "".join(f"<{field}>{escape(text)}</{field}>" for field, text in values.items())
        return f"<{name}><Fields>{fields}</Fields></{name}>"

    def record(data):
        rows = [(name, row) for name, part in data.items() for row in (part if name == "Coverage" else [part])]
        return "".join(entity(*row) for row in rows)

    return xml_file(*map(record, people), group="xml")


def x12(people):
    def dates(values, **qualifiers):
        return [f"DTP*{code}*D8*{values[name].replace('-', '')}" for name, code in qualifiers.items() if name in values]

    def loop(data):
        own = _flat(data)
        segments = [
            f"INS*{RELATIONSHIPS[own['Relationship']]}*021**{'C' if data['Coverage'][0]['Cobra'] == 'Yes' else 'A'}",
            f"REF*0F*{own['SubscriberId']}",
            *dates(own, HireDate=336),
            f"NM1*IL*1*{own['LastName']}*{own['FirstName']}****34*{own['TaxId']}",
            f"N3*{own['Street']}*{own.get('Street2', '')}".rstrip("*"),
            f"N4*{own['City']}*{own['State']}*{own['PostalCode']}",
            f"DMG*D8*{own['BirthDate'].replace('-', '')}*{own['Gender']}",
        ]
        for span in data["Coverage"]:
            segments.append(f"HD*021**{LINES[span['Line']][0]}*{span['PlanCode']}*{TIERS[span['Tier']]}")
            segments += dates(span, StartDate=348, EndDate=349)
        return segments

    return x12_file(*map(loop, people))


@pytest.mark.parametrize("seed", range(3))
def test_a_roster_gives_the_same_members_as_a_long_table_a_wide_table_xml_and_an_834(load, company, seed):
    people = roster(Random(seed))
    expected = {data["Person"]["TaxId"]: data for data in people}
    for write in (long_table, wide_table, xml, x12):
        group = write.__name__
        file = load(write(people), profile=set_up(company, group, "", "Enrollment", "tester"))
        assert (status(file), errors(file)) == ("completed", []), group
        assert {found["id"]: found["data"] for found in members(group)} == expected, group
