"""Gives the stored problems the codes that were told by their wording."""

import re
from typing import Any

from django.db import migrations
from django.db.models import Q

WORDINGS = {
    "subscriber_rejected": re.compile(r"The subscriber, record (\d+), was rejected\."),
    "subscriber_unknown": re.compile(r"The subscriber is unknown: ()"),
    "unknown_action": re.compile(r"(INS|HD)0[13] must be one of"),
    "quoted_value": re.compile(r'The value "(.{0,41})" '),
}
COLUMNS = ["read_problems", "plan_problems"]


def coded(problem: Any) -> Any:
    for code, wording in WORDINGS.items():
        if found := wording.match(problem[2]):
            return [*problem[:4], code, found[1]]
    return problem


def add_codes(apps: Any, schema_editor: Any) -> None:
    records = apps.get_model("intake", "IntakeRecord").objects
    flawed = records.filter(Q(read_problems__isnull=False) | Q(plan_problems__isnull=False)).order_by("pk")
    last = 0
    while rows := list(flawed.filter(pk__gt=last).values_list("pk", *COLUMNS)[:1000]):
        for last, *stored in rows:
            values = {name: list(map(coded, found)) for name, found in zip(COLUMNS, stored, strict=True) if found}
            records.filter(pk=last).update(**values)


class Migration(migrations.Migration):
    dependencies = [("intake", "0006_table_pieces")]
    operations = [migrations.RunPython(add_codes, migrations.RunPython.noop)]
