"""Lists a company's claims in order of receipt."""

from argparse import ArgumentParser
from typing import Any

from django.db.models import Prefetch

from claims.models import Claim, ServiceLine
from engine.commands import SluiceCommand
from engine.models import Company
from engine.terminal import add_json
from formats.money import dollars


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--company", metavar="NAME", help="needed if there are several")
    add_json(parser)


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    claims = Claim.objects.order_by("number")
    if options["company"] or Company.objects.exists():
        claims = claims.filter(company=command.company(options["company"], may_be_new=False))
    if options["json"]:
        with_lines = claims.prefetch_related(Prefetch("lines", ServiceLine.objects.order_by("number")))
        command.print_json(map(_as_json, with_lines.iterator(chunk_size=500)))
        return
    command.stdout.write(f"{'Claim':>8}  {'Status':8}  {'Charged':>12}  Patient control")
    for claim in claims.iterator():
        mark = f"  ({claim.get_unpayable_display().lower()}, never paid)" if claim.unpayable else ""
        command.stdout.write(
            f"{claim.number:>8}  {claim.status:8}  {dollars(claim.charged):>12}  {claim.patient_control}{mark}"
        )


def _as_json(claim: Claim) -> dict[str, object]:
    """A new claim has no member yet, and nothing of it is paid or adjusted."""
    return {
        "claim_number": str(claim.number),
        "patient_control": claim.patient_control,
        "member": None,
        "status": claim.status,
        "charged": dollars(claim.charged),
        "paid": dollars(0),
        "never_paid": claim.unpayable or None,
        "lines": [
            {
                "code": line.code or line.revenue_code,
                "charged": dollars(line.charged),
                "paid": dollars(0),
                "adjustments": {},
            }
            for line in claim.lines.all()
        ],
    }
