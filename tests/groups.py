"""The ready-made groups, as their migrations make them."""

from importlib import import_module

from django.contrib.auth.models import Group

FIRST = import_module("sluice.migrations.0001_ready_made_groups")
JOBS = import_module("sluice.migrations.0003_a_group_for_each_job")


def ready_made(name):
    return Group.objects.get(name=name)
