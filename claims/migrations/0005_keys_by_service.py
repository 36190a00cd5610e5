"""Keys DUP_CLAIM by the service alone, and gives the claims that an internal error pended a reason of their own."""

import json
from hashlib import blake2b
from typing import Any

from django.db import migrations

KEY_FIELDS = ("CODE", "DATE", "MEMBER", "MODIFIERS", "PROVIDER")
ITEMS = """SELECT i.id, i."values" FROM dedupe_item i JOIN dedupe_unit u ON u.id = i.unit_id
    WHERE u.namespace_id = %s AND i.id BETWEEN %s AND %s"""
IDS_AT_ONCE = 5_000


def _key(values: dict[str, str], generation: int) -> int:
    data = b"primary%d:%s" % (generation, b"\xff".join(values.get(name, "").encode() for name in KEY_FIELDS))
    return int.from_bytes(blake2b(data, digest_size=8).digest(), signed=True)


def key_by_service(apps: Any, editor: Any) -> None:
    """Units and charge leave the key, so that a service billed again with other amounts is found."""
    versions = apps.get_model("dedupe.NamespaceVersion").objects.using(editor.connection.alias)
    for version in versions.filter(namespace__built_in=True, namespace__name__startswith="DUP_CLAIM"):
        for name in ("UNITS", "CENTS"):
            version.xml = version.xml.replace(f'"{name}" key="primary"', f'"{name}"')
        version.save(update_fields=["xml"])
        with editor.connection.cursor() as cursor:
            cursor.execute("SELECT COALESCE(MIN(id), 1), COALESCE(MAX(id), 0) FROM dedupe_item")
            lowest, highest = cursor.fetchone()
            for first in range(lowest, highest + 1, IDS_AT_ONCE):
                cursor.execute(ITEMS, [version.namespace_id, first, first + IDS_AT_ONCE - 1])
                keys = [(_key(json.loads(values), version.generation), pk) for pk, values in cursor.fetchall()]
                cursor.executemany('UPDATE dedupe_item SET "key" = %s WHERE id = %s', keys)
                cursor.executemany("UPDATE dedupe_itemkey SET hash = %s WHERE item_id = %s", keys)


def name_internal_errors(apps: Any, editor: Any) -> None:
    claims = apps.get_model("claims.Claim").objects.using(editor.connection.alias).filter(status="pended")
    claims.filter(pend_detail="Adjudicating it kept failing, and staff set it aside.").update(
        pend_reason="internal_error"
    )


class Migration(migrations.Migration):
    dependencies = [("claims", "0004_examiners_rulings"), ("dedupe", "0001_initial")]

    operations = [
        migrations.RunPython(key_by_service),
        migrations.RunPython(name_internal_errors, migrations.RunPython.noop),
    ]
