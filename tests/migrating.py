"""One step of a data migration, run on rows that a test has put into their older state."""

from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection


def migrate(module, step):
    getattr(import_module(module), step)(apps, SimpleNamespace(connection=connection))
