from xml.sax.saxutils import escape

from tests.builders import EXAMPLES as INTAKE_EXAMPLES

EXAMPLES = INTAKE_EXAMPLES.parent / "dedupe"
NAMESPACE = (EXAMPLES / "namespace.xml").read_text()


def payment(id, account="1", amount=100, aux=""):
    fields = {"ACCOUNT": account, "ROUTING_TRANSIT": "011000015", "AMOUNT": amount, "AUX_ONUS": aux, "PAYMENT_ID": id}
    return {name: str(value) for name, value in fields.items()}


def message(items, kind="dupCheck", group="G1", uow=None, rerun=False, total=None, **usr):
    usr = {"Namespace": "DUP_PAYMENT", "GroupId": group, "ClientId": "Payments", "UowName": uow or f"U{group}", **usr}
    folder = "".join(f"<{name}>{escape(text)}</{name}>" for name, text in usr.items())
    records = "".join(
        "<record><fields>"
        + "".join(f'<field name="{name}">{escape(text)}</field>' for name, text in item.items())
        + "</fields></record>\n"
        for item in items
    )
    flag = '<status code="rerun"/>' if rerun else ""
    return (
        f"<mcd><Msd>jms_text</Msd><Type>{kind}</Type></mcd>\n<usr>{folder}</usr>\n<duplicateCheck>"
        f"<totals><totalItems>{len(items) if total is None else total}</totalItems></totals>{flag}\n"
        f"<records>\n{records}</records></duplicateCheck>"
    ).encode()


def hits(request):
    """Each hit's name, with the names of what it matched."""
    rows = request.unit.hits.order_by("number").values_list("item__name", "matches")
    return {name: [match["item"] for match in matches] for name, matches in rows}
