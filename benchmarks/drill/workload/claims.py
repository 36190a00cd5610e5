"""Claims of every type, corrections of paid ones, an opening balance that races with a claim, and a payment run."""

import re
import shutil
import tempfile
from datetime import date, timedelta
from pathlib import Path

from benchmarks import claim_files, rosters
from benchmarks.drill.workload import replies, x12
from benchmarks.drill.workload.steps import (
    ACTOR,
    EXAMPLES,
    Action,
    Outcomes,
    Race,
    Step,
    command,
    lines,
    sending,
    written,
)
from claims.models import Claim, ClaimFile, Remittance
from claims.services.accumulators import opening
from claims.services.adjudication.job import ADJUDICATION
from claims.services.file_type import CLAIM_FILES
from claims.services.remittance import payment_runs, remitting
from claims.services.tracing.export import Wanted, claim_lines
from engine.models import Company, Run
from intake.services.file_type import ENROLLMENT_FILES

REGULARS, VISITS = 45, 40  # The patients who come in every wave, and their claims in one.
PROFESSIONAL, INSTITUTIONAL, DENTAL = "005010X222A1", "005010X223A2", "005010X224A2"
PROVIDERS = {  # NPI and tax id.
    PROFESSIONAL: ("1234567893", "990000001"),
    INSTITUTIONAL: ("1987654328", "990000002"),
    DENTAL: ("1234567893", "990000003"),
}


class Patient:
    """One of the two subscribers who join in each wave."""

    def __init__(self, wave: int, second: bool = False) -> None:
        number = 2 * wave + second
        self.id, self.born = str(920_000_000 + number), date(1980, 1, 1) + timedelta(number)

    def enrolled(self) -> str:
        who = {"TaxId": self.id, "SubscriberId": self.id, "FirstName": "ADA", "LastName": "QUILL"}
        plans = (rosters.entity("Coverage", PlanCode=plan, StartDate="2026-01-01") for plan in ("HLT", "DEN"))
        return rosters.entity("Person", **who, Relationship="Self", BirthDate=str(self.born)) + "".join(plans)

    def loop(self, payer_order: str = "P") -> list[str]:
        return [
            *(f"SBR*{payer_order}*18*2012******CI", f"NM1*IL*1*QUILL*ADA****MI*{self.id}", "N3*12 ELM ST"),
            *("N4*BOSTON*MA*02134", f"DMG*D8*{self.born:%Y%m%d}*F", "NM1*PR*2*SLUICE HEALTH*****PI*SH01"),
        ]


def set_up() -> None:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(EXAMPLES / "claims" / "reference", folder, dirs_exist_ok=True)
        with Path(folder, "fees.csv").open("a") as fees:
            fees.write(lines("D1110,2026-01-01,90.00"))
        command("claims", "reference", folder)
    regulars = written(lambda path: rosters.write_xml(path, REGULARS, claim_files.patients(REGULARS)))
    sending(ENROLLMENT_FILES, "patients.xml", regulars)()


def wave(number: int) -> list[Step | Race]:
    """A file of corrections is written only as it is sent, since it names claims of the wave before."""
    patient, transferred = Patient(number), Patient(number, second=True)
    joining = written(lambda path: rosters.write_xml(path, 2, iter([patient.enrolled(), transferred.enrolled()])))
    visits = written(lambda path: claim_files.write_837(path, VISITS, REGULARS, number + 1))
    return [
        Step(sending(ENROLLMENT_FILES, f"patients {number}.xml", joining)),
        _race(number, transferred),
        Step(_sending(f"visits {number}.837", visits)),
        Step(_sending(f"hospital {number}.837", _837(4 * number + 1, INSTITUTIONAL, _hospital(patient)))),
        Step(lambda: _sending(f"dental {number}.837", _837(4 * number + 2, DENTAL, _dental(number)))()),
        Step(lambda: _sending(f"clinic {number}.837", _837(4 * number + 3, PROFESSIONAL, *_clinic(number)))()),
        Step(lambda: payment_runs.prepare_and_approve(Company.objects.get(), ACTOR), _can_be_paid),
    ]


def _sending(name: str, text: str) -> Action:
    return sending(CLAIM_FILES, name, text, received=date(2026, 9, 1))


def _837(control: int, guide: str, *claims: list[str]) -> str:
    npi, tax_id = PROVIDERS[guide]
    body = [f"BHT*0019*00*B{control}*20260901*0800*CH", "NM1*41*2*DRILL*****46*D1", "PER*IC*DESK*TE*6175550100"]
    body += ["NM1*40*2*SLUICE HEALTH*****46*SH01", "HL*1**20*1", f"NM1*85*2*PROVIDER*****XX*{npi}", "N3*1 DOCK RD"]
    body += ["N4*BOSTON*MA*021101234", f"REF*EI*{tax_id}"]
    for level, claim in enumerate(claims, 2):
        body += [f"HL*{level}*1*22*0", *claim]
    return x12.interchange(control, "HC", "837", guide, body)


def _hospital(patient: Patient) -> list[str]:
    return [
        *(*patient.loop(), "CLM*H1*900***13:A:1**A*Y*Y", "DTP*434*RD8*20260610-20260610", "CL1*3*1*01", "HI*ABK:R519"),
        *("NM1*71*1*REYES*PAULA****XX*1234567893", "LX*1", "SV2*0611*HC:70551*900*UN*1", "DTP*472*D8*20260610"),
    ]


def _dental(wave: int) -> list[str]:
    """A claim in one wave and its void in the next, so that the dentist owes a balance, and then repays it."""
    is_void = wave % 2
    claim = [f"CLM*D{wave}*110***11:B:{8 if is_void else 1}*Y*A*Y*Y", "DTP*472*D8*20260512"]
    original = [_naming(f"D{wave - 1}")] if is_void else []
    return [*Patient(wave - is_void).loop(), *claim, *original, "LX*1", "SV3*AD:D1110*110"]


def _naming(patient_control: str) -> str:
    """Our number for an earlier claim, which its provider knows from the 277CA."""
    return f"REF*F8*{Claim.objects.get(patient_control=patient_control).number}"


def _service(code: str, day: str) -> list[str]:
    return ["LX*1", f"SV1*HC:{code}*2000*UN*1***1", f"DTP*472*D8*2026{day}"]


def _clinic(wave: int) -> list[list[str]]:
    """Two claims, a secondary one, one that does not add up, and corrections of two that the wave before has paid."""

    def claim(name: str, frequency: int = 1, total: int = 2000) -> str:
        return f"CLM*{name}{wave}*{total}***11:B:{frequency}*Y*A*Y*Y"

    patient, earlier, diagnosis = Patient(wave), Patient(wave - 1), "HI*ABK:R69"
    prior_payer = ["SBR*P*18*******CI", "CAS*PR*2*1940", "AMT*D*60", "OI***Y***Y", "NM1*IL*1*QUILL*ADA****MI*X1"]
    prior_payer += ["NM1*PR*2*OTHER PAYER*****PI*OP01"]
    claims = [
        [*patient.loop(), claim("A"), diagnosis, *_service("99213", "0701")],
        [*patient.loop(), claim("B"), diagnosis, *_service("29881", "0702")],
        [*patient.loop("S"), claim("S"), diagnosis, *prior_payer, *_service("99214", "0703")],
        [*patient.loop(), claim("X", total=1), diagnosis, *_service("99213", "0704")],
    ]
    if wave:
        replaced, voided = _naming(f"A{wave - 1}"), _naming(f"B{wave - 1}")
        claims.append([*earlier.loop(), claim("R", frequency=7), replaced, diagnosis, *_service("99214", "0701")])
        claims.append([*earlier.loop(), claim("V", frequency=8), voided, diagnosis, *_service("29881", "0702")])
    return claims


def _race(wave: int, patient: Patient) -> Race:
    """The balance says that the deductible is met, so the claim must not be charged it again."""

    def load_balance() -> None:
        text = lines("member,plan,date,deductible,out_of_pocket", f"{patient.id},HLT,2026-06-30,500,500")
        table = opening.read_balances(company := Company.objects.get(), "balances.csv", text.encode())
        opening.load_balances(company, table.file, list(table.balances.values()), ACTOR)

    name = f"surgery {wave}.837"
    claim = [*patient.loop(), f"CLM*T{wave}*2000***11:B:1*Y*A*Y*Y", "HI*ABK:R69", *_service("29881", "0801")]
    return Race(ADJUDICATION.name, name, _sending(name, _837(4 * wave + 4, PROFESSIONAL, claim)), load_balance)


def _can_be_paid() -> bool:
    """Whether every claim is decided. A payment run pays what is decided by then, which must not be left to chance."""
    undecided = ClaimFile.objects.exclude(adjudication__status=Run.Status.COMPLETED)
    return not (undecided.exists() or remitting.unfinished(Company.objects.get()))


def outcomes() -> Outcomes:
    """Workers decide families side by side, so the order of an 835's claims, and of a run's payments, is left out."""
    export = claim_lines(Wanted(Company.objects.get()), revealed=True)
    names = [column.name for column in export.full_columns]
    by_chance = ("member_key", "decided_date", "payment", "payment_date")
    remittances = Remittance.objects.select_related("stored")
    return {
        "Claims": command("claims", "list", "--json"),
        "Exported claim lines": [
            {name: cell for name, cell in zip(names, row, strict=True) if name not in by_chance} for row in export.rows
        ],
        "835s": [sorted(re.split(r"~(?=CLP|PLB|SE)", replies.comparable(each.stored))) for each in remittances],
        "Payment numbers": list(remittances.values_list("number", flat=True)),
    }
