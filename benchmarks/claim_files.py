"""Invented 837 files of any size."""

import random
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

from benchmarks.rosters import entity
from formats.money import dollars

CLAIMS_IN_A_SET = 5_000  # As the guide recommends.

_NAMES = ["OKAFOR", "LIN", "REYES", "STONE", "NOVAK", "HADDAD", "AMARA", "MEI", "PAULA", "IAN", "ZOE", "OMAR"]


class Market(NamedTuple):
    """Who bills, and for what. Each claim and line draws one at random."""

    npis: Sequence[str]
    codes: Sequence[str]
    turnover: float = 0.1  # The chance that a claim starts a new billing provider loop.


TAX_ID = "990000001"  # Every provider's.
EXAMPLE = Market(["1234567893", "1999999984"], ["99213", "99214", "80053", "70551", "97110", "29881", "85025", "71046"])


def _person(number: int) -> tuple[int, str, date]:
    """The family's number, the first name and the birth date. Every third member is a subscriber."""
    return 900_000_000 + number - number % 3, _NAMES[number % 12], date(1950, 1, 1) + timedelta(number * 7919 % 25_000)


def patients(count: int, first: int = 0) -> Iterator[str]:
    """The members whom the claims are for, as `rosters.write_xml` takes them."""
    for number in range(first, first + count):
        family, name, born = _person(number)
        who = {"TaxId": str(900_000_000 + number), "SubscriberId": str(family), "FirstName": name, "LastName": "RAO"}
        person = entity("Person", **who, Relationship="Child" if number % 3 else "Self", BirthDate=str(born))
        yield person + entity("Coverage", PlanCode="HDP" if family % 4 == 0 else "HLT", StartDate="2026-01-01")


def write_837(
    path: Path, claims: int, members: int = 1_000_000, interchange: int = 1, market: Market = EXAMPLE
) -> None:
    """Professional claims for members drawn at random."""
    rng, starts = random.Random(interchange), range(0, claims, CLAIMS_IN_A_SET)
    with path.open("w", encoding="ascii") as out:
        parties = "ZZ*HARBORBILLING  *ZZ*SLUICEHEALTH   "
        out.write(f"ISA*00*          *00*          *{parties}*260901*0800*^*00501*{interchange:09}*0*P*:~\n")
        out.write("GS*HC*HARBORBILLING*SLUICEHEALTH*20260901*0800*1*X*005010X222A1~\n")
        for control, start in enumerate(starts, 1):
            count = 1
            for segment in _set(control, range(start, min(claims, start + CLAIMS_IN_A_SET)), members, market, rng):
                out.write(f"{segment}~\n")
                count += 1
            out.write(f"SE*{count}*{control:04}~\n")
        out.write(f"GE*{len(starts)}*1~\nIEA*1*{interchange:09}~\n")


def _set(control: int, numbers: range, members: int, market: Market, rng: random.Random) -> Iterator[str]:
    yield from [f"ST*837*{control:04}*005010X222A1", f"BHT*0019*00*B{control}*20260901*0800*CH"]
    yield from ["NM1*41*2*HARBOR BILLING*****46*HB01", "PER*IC*DESK*TE*6175550100", "NM1*40*2*SLUICE*****46*SH01"]
    level = provider = 0
    for number in numbers:
        if not provider or rng.random() < market.turnover:
            level = provider = level + 1
            yield from [f"HL*{level}**20*1", f"NM1*85*2*HARBOR CLINIC*****XX*{rng.choice(market.npis)}", "N3*1 DOCK RD"]
            yield from ["N4*BOSTON*MA*021101234", f"REF*EI*{TAX_ID}"]
        member, level = rng.randrange(members), level + 1
        (family, first, born), dependent = _person(member), int(member % 3 > 0)
        details = [f"N3*{rng.randrange(1, 999)} ELM ST", "N4*BOSTON*MA*02134", f"DMG*D8*{born:%Y%m%d}*F"]
        yield from [f"HL*{level}*{provider}*22*{dependent}", f"SBR*P*{'' if dependent else '18'}*2012******CI"]
        yield f"NM1*IL*1*RAO*{_person(member - member % 3)[1]}****MI*{family}"
        yield from [*([] if dependent else details), "NM1*PR*2*SLUICE HEALTH*****PI*SH01"]
        if dependent:
            level += 1
            yield from [f"HL*{level}*{level - 1}*23*0", "PAT*19", f"NM1*QC*1*RAO*{first}"]
            yield from details
        yield from _claim(number, market.codes, rng)


def _claim(number: int, codes: Sequence[str], rng: random.Random) -> Iterator[str]:
    charges = [rng.randrange(1_000, 90_000) for _ in range(rng.randint(1, 4))]
    day = date(2026, 2, 20) + timedelta(rng.randrange(190))
    yield from [f"CLM*C{number}*{dollars(sum(charges))}***11:B:1*Y*A*Y*Y", "HI*ABK:R69"]
    for line, charge in enumerate(charges, 1):
        yield from [f"LX*{line}", f"SV1*HC:{rng.choice(codes)}*{dollars(charge)}*UN*1***1", f"DTP*472*D8*{day:%Y%m%d}"]
