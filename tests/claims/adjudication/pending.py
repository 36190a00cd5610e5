"""Claims that may pend, and short views of what became of them."""

from claims.models import Claim
from claims.services.adjudication import examining
from tests.builders import EXAMPLES

VISIT, SCAN = ("99213", "150.00", "20260310"), ("70551", "900.00", "20260402")
CLAIMS = EXAMPLES.parent / "claims"


def outcomes():
    """Each claim's payment if it is paid, its reason if it is pended, and otherwise its status."""
    claims = Claim.objects.order_by("number")
    return [each.paid if each.status == "paid" else each.pend_reason or each.status for each in claims]


def accept(pended):
    pended.refresh_from_db()
    examining.accept(pended, pended.pend_reason, "Looked into.", "ada", seen=pended.sequence)
