"""The 277CA: whether each claim of a set was accepted, and why not."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count, groupby

from claims.rules.acknowledgments.echoes import AckClaim, AckSet, d8, nm1
from claims.rules.acknowledgments.statuses import status_of
from claims.rules.x12.values import ClaimFields, Fault, Party
from formats.x12.replies import UNKNOWN, Stamp, known_id
from formats.x12.writer import Envelope, Spool, amount, composite, identifier, segment, text

VERSION = "005010X214"
MOST_REASONS = 10

_RECEIVED = composite("A1", "19", "PR")  # The payer acknowledges receipt.
_ACCEPTED = composite("A2", "20")  # Accepted for processing.


@dataclass(slots=True)
class _Totals:
    accepted: int = 0
    rejected: int = 0
    accepted_cents: int = 0
    rejected_cents: int = 0

    def add(self, cents: int, rejected: bool) -> None:
        if rejected:
            self.rejected += 1
            self.rejected_cents += cents
        else:
            self.accepted += 1
            self.accepted_cents += cents

    def segments(self, day: str, accepted_label: str, rejected_label: str) -> str:
        """The STC, QTY and AMT of these totals. The guide leaves out the QTY and AMT of a count of zero."""
        whole = amount(self.accepted_cents + self.rejected_cents)
        counts = amounts = ""
        if self.accepted:
            counts = segment("QTY", accepted_label, str(self.accepted))
            amounts = segment("AMT", "YU", amount(self.accepted_cents))
        if self.rejected:
            counts += segment("QTY", rejected_label, str(self.rejected))
            amounts += segment("AMT", "YY", amount(self.rejected_cents))
        return segment("STC", _RECEIVED, day, "WQ" if self.accepted else "U", whole) + counts + amounts


class Reply:
    """The body of one 277CA set."""

    def __init__(self, stamp: Stamp, envelope: Envelope, answered: AckSet) -> None:
        self._stamp = stamp
        self._envelope = envelope
        self._set = answered
        self._today = f"{stamp.at:%Y%m%d}"
        self._received = f"{stamp.received:%Y%m%d}"
        self._levels = map(str, count(3))  # The payer and the submitter are the first two.
        self._totals = _Totals()

    def segments(self) -> Iterator[str]:
        providers = Spool()
        for provider, claims in groupby(self._set.claims(), key=lambda claim: claim.fields.provider):
            providers.extend(self._provider(provider, claims))
        yield from self._payer()
        yield from self._submitter()
        yield from providers.drain()

    def _payer(self) -> Iterator[str]:
        stated, us, trace = self._set.envelope, self._envelope.sender, str(self._stamp.control)
        name = text(stated["receiver_name"], 60) or us.id
        yield segment("BHT", "0085", "08", trace, self._today, f"{self._stamp.at:%H%M}", "TH")
        yield segment("HL", "1", "", "20", "1")
        yield nm1("PR", "2", name, "", "PI", known_id(stated["receiver_id"], us.application))
        yield segment("TRN", "1", trace)
        yield segment("DTP", "050", "D8", self._received)
        yield segment("DTP", "009", "D8", self._today)

    def _submitter(self) -> Iterator[str]:
        stated, them = self._set.envelope, self._envelope.receiver
        name = text(stated["submitter_name"], 60) or them.id
        yield segment("HL", "2", "1", "21", "1")
        yield nm1("41", "2", name, "", "46", known_id(stated["submitter_id"], them.application))
        yield segment("TRN", "2", identifier(stated["reference"], 50) or UNKNOWN)
        yield self._totals.segments(self._today, "90", "AA")

    def _provider(self, provider: Party, claims: Iterable[AckClaim]) -> Iterator[str]:
        level, totals, patients = next(self._levels), _Totals(), Spool()
        for claim in claims:
            errors = [fault for fault in claim.faults if not fault["warning"]]
            totals.add(claim.charged, bool(errors))
            self._totals.add(claim.charged, bool(errors))
            patients.add(self._claim(claim, errors, level))
        yield (
            segment("HL", level, "2", "19", "1")
            + _provider_name(provider)
            + segment("TRN", "1", level)
            + totals.segments("", "QA", "QC")
        )
        yield from patients.drain()

    def _claim(self, claim: AckClaim, errors: list[Fault], parent: str) -> str:
        patient, charged = claim.fields.patient, amount(claim.charged)
        member = known_id(claim.fields.subscriber.id, patient.id)
        if errors:
            status = "".join(self._rejection(fault, charged) for fault in errors[:MOST_REASONS])
        else:
            status = segment("STC", _ACCEPTED, self._today, "WQ", charged) + segment("REF", "1K", str(claim.number))
        return (
            segment("HL", next(self._levels), parent, "PT")
            + nm1("QC", "1", text(patient.last, 60), text(patient.first, 35), "MI", member)
            + segment("TRN", "2", identifier(claim.control, 50) or UNKNOWN)
            + status
            + _service_dates(claim.fields, self._received)
        )

    def _rejection(self, fault: Fault, charged: str) -> str:
        status = composite(*status_of(fault, self._set.envelope["claim_type"]))
        reason = f"Segment {fault['position']}: {fault['message']}".replace(": ", " - ")
        return segment("STC", status, self._today, "U", charged, *[""] * 7, text(reason, 264))


def _provider_name(provider: Party) -> str:
    npi = known_id(provider.id)
    known_by = ("FI", known_id(provider.tax_id)) if npi == UNKNOWN else ("XX", npi)
    kind, first = ("1", text(provider.first, 35)) if provider.is_person else ("2", "")
    return nm1("85", kind, text(provider.last, 60), first, *known_by)


def _service_dates(fields: ClaimFields, otherwise: str) -> str:
    stated = {d8(fields.statement_from), d8(fields.statement_to)} - {""}
    days = stated or {d8(day) for line in fields.lines for day in (line.date, line.date_to)} - {""}
    if len(days) > 1:
        return segment("DTP", "472", "RD8", f"{min(days)}-{max(days)}")
    return segment("DTP", "472", "D8", days.pop() if days else otherwise)
