"""Inputs for tests, and short views of the results. All people in them are invented."""

import io
import json
from pathlib import Path
from xml.sax.saxutils import escape

from django.core.management import call_command

from engine.files.registry import status_of
from intake.models import IntakeFile
from intake.services import records
from intake.services.reports import problems_in

EXAMPLES = Path(__file__).parent.parent / "examples" / "intake"
ENTITIES = {
    "Person": "TaxId SubscriberId Relationship FirstName LastName BirthDate Gender Salary Email".split(),  # noqa: SIM905
    "Address": ["Street", "City", "State", "PostalCode"],
}


def tax_id(number):
    return str(900_000_000 + number)


def change(number, coverage=(), **fields):
    """A record with an id, and only these fields. `coverage` has (plan, start) or (plan, start, end)."""
    fields = {"TaxId": tax_id(number) if number else None, **fields}
    parts = [(entity, {name: fields.get(name) for name in names}) for entity, names in ENTITIES.items()]
    parts += [("Coverage", dict(zip(["PlanCode", "StartDate", "EndDate"], span, strict=False))) for span in coverage]
    return "".join(
        f"<{entity}><Fields>{body}</Fields></{entity}>\n"
        for entity, values in parts
        if (body := "".join(f"<{name}>{escape(text)}</{name}>" for name, text in values.items() if text is not None))
    )


def subscriber(number, coverage=(("HLT", "2026-01-01"),), **fields):
    usual = {"SubscriberId": tax_id(number), "Relationship": "Self", "FirstName": f"Pat{number}", "LastName": "Rao"}
    return change(number, coverage, **{**usual, "BirthDate": "1980-03-14", **fields})


def dependent(number, of, **fields):
    usual = {"SubscriberId": tax_id(of), "Relationship": "Child", "FirstName": f"Kit{number}"}
    return subscriber(number or 0, **{**usual, "BirthDate": "2015-06-30", **fields})


def roster(families, **fields):
    """Families of three, each with a child before its subscriber."""
    return [
        record
        for head in range(1, families * 3, 3)
        for record in (dependent(head + 1, head), subscriber(head, **fields), dependent(head + 2, head))
    ]


def xml_file(*records, profile="Enrollment", group="2012", independent=False):
    body = "".join(f"<testRecord><Member>\n{record}</Member></testRecord>\n" for record in records)
    return (
        "<dataIntakeScenario><pathToMemberId>Member/Person/Fields/TaxId</pathToMemberId>"
        f"<groupCustomerNumber>{group}</groupCustomerNumber><profileName>{profile}</profileName>"
        f"<independent>{'Yes' if independent else 'No'}</independent>"
        f'<testFile><fields><field NAME="ExpectedRecordCount">{len(records)}</field></fields>\n'
        f"{body}</testFile></dataIntakeScenario>"
    ).encode()


def insured(number, action, *segments, of=None):
    """An 834's INS loop. `segments` are its DTP segments, then its HD loops."""
    first_plan = next((place for place, text in enumerate(segments) if text.startswith("HD")), len(segments))
    return [
        f"INS*{'N*19' if of else 'Y*18'}*{action}**A",
        f"REF*0F*{tax_id(of or number)}",
        *segments[:first_plan],
        f"NM1*IL*1*Rao*{'Kit' if of else 'Pat'}{number}****34*{tax_id(number)}",
        f"DMG*D8*{'20150630' if of else '19800314'}",
        *segments[first_plan:],
    ]


def x12_file(*loops, purpose="2", usage="P", made="20260901*0800", sponsor="N1*P5**FI*990000001", header=()):
    body = ["ST*834*0001*005010X220A1", f"BGN*00*1*{made}****{purpose}", *header, sponsor]
    body += ["N1*IN**FI*990000002", *(segment for loop in loops for segment in loop)]
    segments = [
        "ISA*00*          *00*          *ZZ*EMPLOYER       *ZZ*SLUICEHEALTH   *260901*0800*^*00501*000000001*0*"
        f"{usage}*:",
        "GS*BE*EMPLOYER*SLUICEHEALTH*20260901*0800*1*X*005010X220A1",
        *body,
        f"SE*{len(body) + 1}*0001",
        "GE*1*1",
        "IEA*1*000000001",
    ]
    return "".join(f"{segment}~\n" for segment in segments).encode()


def members(group="2012"):
    """What `sluice intake members --json` lists."""
    out = io.StringIO()
    call_command("intake", "members", "--group", group, "--json", stdout=out)
    return json.loads(out.getvalue())


def member(number):
    return next(found for found in members() if found["id"] == tax_id(number))


def spans(number):
    return [
        tuple(span[name] for name in ("PlanCode", "StartDate", "EndDate") if name in span)
        for span in member(number)["data"].get("Coverage", [])
    ]


def outcomes(file):
    return [record.outcome for record in records_in(file)]


def records_in(file):
    file = IntakeFile.objects.get(pk=file.pk)
    return records.numbered(file, records.numbers_of(file, None, 10_000))


def errors(file):
    return [(number, problem.field.rpartition("/")[2], problem.message) for number, problem in problems_in(file)]


def status(file):
    return status_of(file)
