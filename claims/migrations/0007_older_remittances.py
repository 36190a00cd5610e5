"""Gives older 835s their payee's tax id, notes those that a drop folder sent, and masks tax ids in DUP_CLAIM."""

from typing import Any

from django.db import migrations
from django.db.models import TextField, Value
from django.db.models.functions import Replace


def note_tax_ids(apps: Any, editor: Any) -> None:
    """A payee's 835s carried one balance, so they all get one tax id: that of its last reversal, or last claim."""
    database = editor.connection.alias
    remittances = apps.get_model("claims.Remittance").objects.using(database)
    decisions = apps.get_model("claims.Decision").objects.using(database).order_by("pk")
    for company, payee in list(remittances.values_list("company", "payee").distinct()):
        chain = remittances.filter(company=company, payee=payee)
        remitted = decisions.filter(remittance__in=chain).values_list("claim__row__fields", flat=True)
        if fields := remitted.filter(paid__lt=0).last() or remitted.last():
            chain.update(tax_id=fields["provider"]["tax_id"])


def note_sent(apps: Any, editor: Any) -> None:
    database = editor.connection.alias
    sent = apps.get_model("engine.OutboundFile").objects.using(database).filter(sort="remittance")
    unwritten = apps.get_model("claims.Remittance").objects.using(database).filter(written_at=None)
    for number, at in list(sent.filter(number__in=unwritten.values("pk")).values_list("number", "written_at")):
        unwritten.filter(pk=number).update(written_at=at)


def mask_tax_ids(apps: Any, editor: Any) -> None:
    """A provider with no NPI goes by its tax id, which may be an SSN. The mark changes no key."""
    versions = apps.get_model("dedupe.NamespaceVersion").objects.using(editor.connection.alias)
    field = '<Field name="PROVIDER" key="primary"'
    versions.filter(namespace__built_in=True, namespace__name__startswith="DUP_CLAIM").update(
        xml=Replace("xml", Value(f"{field}/>"), Value(f'{field} sensitive="Yes"/>'), output_field=TextField())
    )


class Migration(migrations.Migration):
    dependencies = [
        ("claims", "0006_remittance_addressees"),
        ("dedupe", "0001_initial"),
        ("engine", "0004_drop_folders"),
    ]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop) for step in (note_tax_ids, note_sent, mask_tax_ids)
    ]
