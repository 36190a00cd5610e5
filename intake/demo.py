"""Intake's part of the demo: a first enrollment file, changes to it, and two files that are held."""

import io

from engine.demo import EXAMPLES, USER, Demo
from engine.files.registry import status_of
from engine.models import Company
from engine.nodes import work
from intake.models import GroupCustomer, IntakeProfile, IntakeProfileDefinition
from intake.services.definitions.profiles import create_profile
from intake.services.definitions.versions import define
from intake.services.file_type import ENROLLMENT_FILES

FOLDER = EXAMPLES / "intake"


def load(demo: Demo) -> None:
    schema, file, record = map(_xml, ("schema", "file", "record"))
    definition = define(demo.company, "Members", "Enrollment", schema, file, record, USER).definition
    group = GroupCustomer.objects.create(company=demo.company, number="2012", name="Harbor Works")
    _load_file(demo, create_profile(group, "Enrollment", definition, USER), "families.xml")


def follow_up(demo: Demo) -> None:
    """Change the members after their claims have been paid."""
    enrollment = IntakeProfile.objects.get(name="Enrollment")
    _load_file(demo, enrollment, "changes.834")
    _load_file(demo, enrollment, "families.xml")  # Held, since loading it again could undo the 834.

    bakery = GroupCustomer.objects.create(company=demo.company, number="2031", name="Weir Lane Bakery")
    census = create_profile(bakery, "Census", IntakeProfileDefinition.objects.get(), USER)
    rows = (FOLDER / "roster.csv").read_bytes().splitlines()
    for name, some in [("roster.csv", rows), ("roster-cut-short.csv", rows[: len(rows) // 2])]:
        _load_file(demo, census, name, b"\n".join(some), full=True)
    define(demo.company, "Members", "Enrollment", _xml("schema-v2"), None, None, USER)  # A version to merge.


def _xml(name: str) -> str:
    return (FOLDER / f"{name}.xml").read_text(encoding="utf-8")


def _load_file(demo: Demo, profile: IntakeProfile, name: str, data: bytes = b"", full: bool = False) -> None:
    stream = io.BytesIO(data or (FOLDER / name).read_bytes())
    file = ENROLLMENT_FILES.submit(
        stream, name, actor=USER, companies=Company.objects.all(), profile=profile, full=full
    ).file
    work.drain()
    demo.say(f"{name}: {status_of(file).replace('_', ' ')}")
