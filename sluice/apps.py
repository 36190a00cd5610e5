from django.contrib.admin import apps


class AdminConfig(apps.SimpleAdminConfig):
    """The admin's modules are found by `urls.py`, so commands start without them."""

    default = False
    default_site = "sluice.site.Site"
