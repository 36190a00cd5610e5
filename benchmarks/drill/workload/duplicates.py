"""Payments: a message, a NACHA file, an ISO 20022 file, an X9 file and a table. Each repeats some earlier items."""

import io
from datetime import date, timedelta

from benchmarks import payments, payrolls
from benchmarks.drill.workload.steps import ACTOR, EXAMPLES, Outcomes, Race, Step, command, lines, sending, written
from dedupe.models import Item, Unit
from dedupe.services.file_type import PAYMENT_FILES
from dedupe.services.outcomes import hits_as_json
from dedupe.services.units import CHANNEL
from engine.messages import inbox
from formats.money import dollars

ITEMS, REPEATS = 60, 10


def set_up() -> None:
    command("dedupe", "define", EXAMPLES / "dedupe" / "namespace.xml")
    for preset in ("ach", "iso20022", "check", "invoice"):
        command("dedupe", "define", "--preset", preset)


def wave(number: int) -> list[Step | Race]:
    first = 1 + number * (ITEMS - REPEATS)
    items, message = range(first, first + ITEMS), written(lambda path: payments.write_message(path, first, ITEMS))
    return [
        Step(lambda: inbox.receive(CHANNEL, io.BytesIO(message.encode()), "payments", ACTOR)),
        Step(sending(PAYMENT_FILES, f"payroll {number}.ach", _payroll(number), namespace="DUP_ACH")),
        Step(sending(PAYMENT_FILES, f"transfers {number}.xml", _transfers(items), namespace="DUP_ISO20022")),
        Step(sending(PAYMENT_FILES, f"deposits {number}.x937", _cash_letter(items), namespace="DUP_CHECK")),
        Step(sending(PAYMENT_FILES, f"invoices {number}.csv", _invoices(items), namespace="DUP_INVOICE")),
    ]


def _payroll(wave: int) -> str:
    """Each week's payroll comes twice, the second time with more entries."""
    payroll = written(lambda path: payrolls.write_payroll(path, ITEMS + REPEATS * (wave % 2)))
    return payroll.replace("260904", f"{date(2026, 9, 4) + timedelta(weeks=wave // 2):%y%m%d}")


def _transfers(items: range) -> str:
    def party(tag: str, account: int) -> str:
        return f"<{tag}><Nm>Party {account}</Nm></{tag}><{tag}Acct><Id><IBAN>DE{account:020}</IBAN></Id></{tag}Acct>"

    transfers = (
        f'<CdtTrfTxInf><PmtId><EndToEndId>E{item}</EndToEndId></PmtId><Amt><InstdAmt Ccy="EUR">{dollars(item)}'
        f"</InstdAmt></Amt>{party('Cdtr', item)}</CdtTrfTxInf>"
        for item in items
    )
    return lines(
        '<Document xmlns="urn:iso:std:iso:20022:tech:xsd:pain.001.001.03"><CstmrCdtTrfInitn>',
        f"<GrpHdr><MsgId>M{items.start}</MsgId><CreDtTm>2026-09-02T09:00:00</CreDtTm>",
        f"<NbOfTxs>{len(items)}</NbOfTxs><CtrlSum>{dollars(sum(items))}</CtrlSum></GrpHdr>",
        f"<PmtInf><PmtInfId>P1</PmtInfId><ReqdExctnDt>2026-09-04</ReqdExctnDt>{party('Dbtr', 999_999)}",
        *transfers,
        "</PmtInf></CstmrCdtTrfInitn></Document>",
    )


def _cash_letter(items: range) -> bytes:
    count, cents, banks = len(items), sum(items), "011000015990000200"
    records = [
        *(f"0130P{banks}202609040900N", f"1001{banks}20260904202609040900IG1", f"2001{banks}2026090420260904"),
        *(f"25{'':16}011000015{f'4400998877/{item}':>20}{item:010}{item:<15}G 1Y000B" for item in items),
        *(f"70{count:04}{cents:012}", f"90000001{count:08}{cents:014}", f"99000001{count + 6:08}{count:08}{cents:016}"),
    ]
    return b"".join((80).to_bytes(4) + record.ljust(80).encode("cp037") for record in records)


def _invoices(items: range) -> str:
    rows = (f"{item},V{item % 7},INV-{1000 + item},2026-09-01,{dollars(item)}" for item in items)
    return lines("ITEM_ID,VENDOR,INVOICE,DATE,AMOUNT", *rows)


def outcomes() -> Outcomes:
    units = Unit.objects.filter(namespace__built_in=False)
    return {
        "Payments checked": list(Item.objects.filter(unit__in=units).values_list("unit__name", "number", "name")),
        "Duplicates": [(unit.name, hit) for unit in units for hit in hits_as_json(unit)],
    }
