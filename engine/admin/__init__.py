"""The engine's admin pages, and the base classes of the apps' pages. Importing a module registers its pages."""

import pkgutil
from importlib import import_module

import django_q.admin  # noqa: F401 - It must have registered before it can be unregistered.
from django.apps import apps
from django.contrib import admin

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    import_module(_module.name)

# django-q's Schedule admin runs any Python function, and runs and batches say all that its other pages do.
admin.site.unregister(filter(admin.site.is_registered, apps.get_app_config("django_q").get_models()))
