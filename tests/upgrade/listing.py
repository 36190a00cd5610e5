"""What a database holds, as JSON by company. Every released version can run it: `sluice shell -v0 < listing.py`.

So it uses only what does not change between versions: commands and table names.
"""

import io
import json
from contextlib import redirect_stdout

from django.core.management import call_command
from django.db import connection

QUERIES = {
    "enrollment files": """
        SELECT f.name, r.status FROM intake_intakefile f JOIN engine_run r ON r.id = f.run_id
        WHERE r.company_id = %s ORDER BY f.id""",
    "claim files": """
        SELECT f.name, r.status FROM claims_claimfile f JOIN engine_run r ON r.id = f.run_id
        WHERE r.company_id = %s ORDER BY f.id""",
    "remittances": "SELECT npi, claims, paid, carried_forward FROM claims_remittance WHERE company_id = %s ORDER BY id",
    "duplicates": """
        SELECT u.name, u.status, u.total, i.name, h.status, h.decision FROM dedupe_unit u
        JOIN dedupe_namespace n ON n.id = u.namespace_id LEFT JOIN dedupe_hit h ON h.unit_id = u.id
        LEFT JOIN dedupe_item i ON i.id = h.item_id WHERE n.company_id = %s ORDER BY u.id, h.number""",
    "events": """
        SELECT e.dcr, e.status, e.output FROM enrichment_event e JOIN enrichment_stream s ON s.id = e.stream_id
        WHERE s.company_id = %s ORDER BY e.id""",
    "readings": """
        SELECT p.number, count(*), sum(r.energy) FROM revenue_reading r JOIN revenue_servicepoint p ON p.id = r.point_id
        WHERE p.company_id = %s GROUP BY p.number ORDER BY p.number""",
    "findings": """
        SELECT p.number, f.tamper_type, f.status FROM revenue_finding f JOIN revenue_servicepoint p ON p.id = f.point_id
        WHERE f.company_id = %s ORDER BY p.number, f.id""",
}


def rows(sql, *parameters):
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall()


def printed(*arguments):
    with redirect_stdout(io.StringIO()) as out:
        call_command(*arguments, "--json")
    return json.loads(out.getvalue())


def holdings(company_id, name):
    groups = rows("SELECT number FROM intake_groupcustomer WHERE company_id = %s", company_id)
    return {
        "members": {group: printed("intake", "members", "--company", name, "--group", group) for (group,) in groups},
        "claims": printed("claims", "list", "--company", name),
        **{subject: rows(sql, company_id) for subject, sql in QUERIES.items()},
    }


companies = rows("SELECT id, name FROM engine_company ORDER BY id")
print(json.dumps({name: holdings(company_id, name) for company_id, name in companies}, default=int))
