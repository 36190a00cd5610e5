from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("engine", "0015_leases"), ("engine", "0015_run_subjects")]
