import django_q.admin  # noqa: F401 - It must have registered before it can be unregistered.
from django.apps import apps
from django.contrib import admin

from engine.admin import access_events, accounts, companies, decision_tables, jobs, nodes, runs, system_settings

__all__ = ["access_events", "accounts", "companies", "decision_tables", "jobs", "nodes", "runs", "system_settings"]

# django-q's Schedule admin runs any Python function, and runs and batches say all that its other pages do.
admin.site.unregister(filter(admin.site.is_registered, apps.get_app_config("django_q").get_models()))
