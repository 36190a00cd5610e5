"""Give stored runs their subjects, parameters and parents, from the rows that refer to them and from their keys."""

from typing import Any

from django.db import migrations
from django.db.models import BigIntegerField, F, OuterRef, Subquery
from django.db.models.functions import Cast, Substr

# The model that refers to the run, by which field; the subject's model and id; the field that has the run's parent.
REFERRERS = [
    ("claims.ClaimFile", "run", "claims.claimfile", "pk", None),
    ("claims.ClaimFile", "conversion", "claims.claimfile", "pk", "run"),
    ("claims.ClaimFile", "adjudication", "claims.claimfile", "pk", "conversion"),
    ("intake.IntakeFile", "run", "intake.intakefile", "pk", None),
    ("revenue.ImportFile", "run", "revenue.importfile", "pk", None),
    ("revenue.TaskRun", "run", "revenue.taskrun", "pk", None),
    ("dedupe.Request", "run", "engine.inboxmessage", "message", None),
    ("dedupe.NamespaceVersion", "rekeying", "dedupe.namespace", "namespace", None),
]
# The kind of run, what stands before the subject's id in its key, and the subject's model.
KEYED = [("enrichment", "stream ", "enrichment.stream"), ("retention", "dedupe namespace ", "dedupe.namespace")]


def fill(apps: Any, editor: Any) -> None:
    runs = apps.get_model("engine.Run").objects
    for model, field, subject_model, subject_id, parent in REFERRERS:
        rows = apps.get_model(model).objects.order_by()
        referrer = rows.filter(**{field: OuterRef("pk")})
        runs.filter(pk__in=rows.values(field)).update(
            subject_model=subject_model,
            subject_id=Subquery(referrer.values(subject_id)),
            parent=Subquery(referrer.values(parent)) if parent else None,
        )
    for kind, prefix, subject_model in KEYED:
        subject = Cast(Substr("key", len(prefix) + 1), BigIntegerField())
        runs.filter(kind=kind).update(subject_model=subject_model, subject_id=subject)
    of_companies = runs.filter(kind__in=["remittance", "storage retention"])
    of_companies.update(subject_model="engine.company", subject_id=F("company"))
    retention = runs.filter(kind="storage retention").exclude(key="")
    for key in set(retention.values_list("key", flat=True)):
        retention.filter(key=key).update(parameters={"days": int(key.split()[-1])})


class Migration(migrations.Migration):
    dependencies = [
        ("sluice", "0001_ready_made_groups"),
        ("engine", "0015_run_subjects"),
        ("claims", "0001_initial"),
        ("dedupe", "0001_initial"),
        ("intake", "0001_initial"),
        ("revenue", "0001_initial"),
    ]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
