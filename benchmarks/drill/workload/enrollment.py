"""Enrollment: a full weekly roster, a wide census, an 834, and two independent files that race for the same members."""

from datetime import date
from typing import Any

from benchmarks import rosters
from benchmarks.drill.workload import x12
from benchmarks.drill.workload.steps import EXAMPLES, Action, Outcomes, Race, Step, command, lines, sending, written
from engine.models import Run
from intake.models import GroupCustomer, IntakeFile, IntakeProfile, MemberChange
from intake.services.file_type import ENROLLMENT_FILES

# Each profile's group customer. The claims' patients come by "Enrollment".
GROUPS = {"Enrollment": "2012", "Roster": "2013", "Wide": "2014", "X12": "2015", "Independent": "2016"}


def set_up() -> None:
    texts = [f"--{name}={EXAMPLES / 'intake' / name}.xml" for name in ("schema", "file", "record")]
    command("intake", "define", "Members", "--company", "Prototype", "--type", "Enrollment", *texts)
    for profile, group in GROUPS.items():
        command("intake", "profile", profile, "--definition", "Members", "--group", group)
    IntakeProfile.objects.update(ending_percent=100)


def wave(number: int) -> list[Step | Race]:
    return [
        Step(_sending("Roster", f"roster {number}.csv", _roster(number), full=True, as_of=date(2026, 10, 1))),
        Step(_sending("Wide", f"census {number}.csv", _wide_census(number))),
        Step(_sending("X12", f"changes {number}.834", _834(number))),
        _race(number),
    ]


def _sending(profile: str, name: str, text: str, **options: Any) -> Action:
    return lambda: sending(ENROLLMENT_FILES, name, text, profile=IntakeProfile.objects.get(name=profile), **options)()


def _roster(wave: int) -> str:
    """Of another length each week, so that coverage ends and reopens. A few have moved, and one row is bad."""
    roster = written(lambda path: rosters.write_csv(path, 120 + wave * 17 % 40)).replace("7 Elm St", f"7 Lane {wave}")
    return roster + lines(f"919999999,919999999,Self,Ada,Quill,1980-02-31,F,,{wave} Elm St,,,,HLT,2026-01-01,")


def _wide_census(wave: int) -> str:
    census = written(lambda path: rosters.write_both_ways(path.with_name("long"), path, 50 + wave))
    return census.replace(f"{wave % 10} Elm St", f"{wave} Oak St")


def _834(wave: int) -> str:
    """Hires some employees, and ends the coverage of half of those whom the wave before hired."""
    body = [f"BGN*00*W{wave}*20260901*0800****2", "N1*P5*LANTERN WORKS*FI*990000200", "N1*IN*SLUICE*FI*990000100"]
    first = 930_000_100 + wave * 50
    for member in range(first, first + 50):
        body += ["INS*Y*18*021*28*A***FT", f"REF*0F*{member}", f"NM1*IL*1*HIRE {member}*ADA****34*{member}"]
        body += ["N3*12 ELM ST", "N4*BOSTON*MA*02134", "DMG*D8*19800314*F", "HD*021**HLT", "DTP*348*D8*20260101"]
    for member in range(first - 50, first, 2) if wave else ():
        body += ["INS*Y*18*024*08*A***TE", f"REF*0F*{member}", "DTP*357*D8*20260831"]
        body += [f"NM1*IL*1*HIRE {member}*ADA****34*{member}"]
    return x12.interchange(wave + 1, "BE", "834", "005010X220A1", body)


def _race(wave: int) -> Race:
    """One file has new addresses, and the other new salaries. Neither may be lost."""

    def sending_column(name: str, heading: str, value: object) -> Action:
        rows = (f"94000000{each},Self,Ada,Quill,198{each}-03-14,HLT,2026-01-01,{value}" for each in range(3))
        text = lines(f"SSN,Relationship,First Name,Last Name,Date of Birth,Plan,Coverage Start,{heading}", *rows)
        return _sending("Independent", name, text, independent=True)

    addresses, salaries = f"addresses {wave}.csv", f"salaries {wave}.csv"
    return Race(
        ENROLLMENT_FILES.kind.name,
        addresses,
        send=sending_column(addresses, "Street", f"{wave} Elm St"),
        change=sending_column(salaries, "Annual Salary", 50_000 + wave),
        has_changed=lambda: IntakeFile.objects.filter(name=salaries, run__status=Run.Status.COMPLETED).exists(),
    )


def outcomes() -> Outcomes:
    groups = GroupCustomer.objects.values_list("number", flat=True)
    members = [(group, each) for group in groups for each in command("intake", "members", "--group", group, "--json")]
    return {
        "Members": members,
        "Members' history": list(MemberChange.objects.values_list("file__name", "member_number", "version", "after")),
        "Enrollment files' totals": list(IntakeFile.objects.values_list("name", "values")),
    }
