"""Made once, so whatever staff later change, rename or delete stays so."""

from typing import Any

from django.apps import apps as installed
from django.contrib.auth.management import create_permissions
from django.db import migrations

EDIT = "view add change delete"
INTAKE_SET_UP = "groupcustomer intakeprofile intakeprofiledefinition"
# For each group: an app, actions, and the models that they are allowed on.
GROUPS = {
    "Configurer": [
        ("intake", EDIT, INTAKE_SET_UP),
        ("claims", EDIT, "plan benefit fee"),
        ("dedupe", "view add change", "namespace"),
        ("enrichment", "view add change", "stream"),
        ("engine", EDIT, "dropfolder schedule"),
        ("engine", "view change", "job decisiontable systemsetting"),
        ("engine", "view", "run node"),
    ],
    "Intake operator": [
        ("intake", "view add change release reverse", "intakefile"),
        ("intake", "view change", "intakerecord"),
        ("intake", "view", "member groupcustomer intakeprofile"),
        ("claims", "view add release", "claimfile"),
        ("claims", "view", "n837"),
        ("enrichment", "view change", "event"),
        ("enrichment", "view", "stream"),
        ("engine", "view change", "run inboxmessage outboxmessage droppedfile"),
        ("engine", "view", "dropfolder node alert"),
    ],
    "Claims examiner": [
        ("claims", "view change", "claim"),
        ("claims", "view add", "remittance"),
        ("claims", "view", "claimfile n837 plan benefit fee"),
        ("intake", "view", "member"),
        ("engine", "view", "run"),
    ],
    "Duplicate reviewer": [("dedupe", "view", "unit namespace"), ("engine", "view", "run")],
    "Analyst": [
        ("revenue", "view change", "finding"),
        ("revenue", "view add", "importfile"),
        ("revenue", "view add change", "servicepoint"),
        ("revenue", EDIT, "tasktemplate reportview"),
        ("revenue", "view", "taskrun"),
        ("engine", "view", "run"),
    ],
    "Auditor": [
        ("intake", "view", f"intakefile intakerecord member {INTAKE_SET_UP}"),
        ("claims", "view", "claimfile n837 claim remittance plan benefit fee"),
        ("dedupe", "view", "unit namespace"),
        ("enrichment", "view", "event stream"),
        ("revenue", "view", "finding importfile servicepoint tasktemplate reportview taskrun"),
        ("engine", "view", "accessevent run inboxmessage outboxmessage dropfolder droppedfile alert alertrecipient"),
        ("engine", "view", "schedule job decisiontable systemsetting node"),
    ],
}
LATEST = {
    "auth": "0012_alter_user_first_name_max_length",
    "contenttypes": "0002_remove_content_type_name",
    "engine": "0007_schedules",
    "intake": "0006_table_pieces",
    "claims": "0001_initial",
    "dedupe": "0001_initial",
    "enrichment": "0001_initial",
    "revenue": "0001_initial",
}


def make_groups(apps: Any, editor: Any) -> None:
    database = editor.connection.alias
    for label in LATEST:  # Django itself makes them only after the last migration.
        create_permissions(installed.get_app_config(label), verbosity=0, using=database, apps=apps)
    rows = apps.get_model("auth.Permission").objects.using(database)
    known = {(app, codename): pk for app, codename, pk in rows.values_list("content_type__app_label", "codename", "pk")}
    for name, rights in GROUPS.items():
        group, is_new = apps.get_model("auth.Group").objects.using(database).get_or_create(name=name)
        if is_new:
            group.permissions.set(
                known[app, f"{action}_{model}"]
                for app, actions, models in rights
                for action in actions.split()
                for model in models.split()
            )


class Migration(migrations.Migration):
    dependencies = list(LATEST.items())

    operations = [migrations.RunPython(make_groups, migrations.RunPython.noop)]
