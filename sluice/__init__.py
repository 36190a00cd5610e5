"""The Django project: settings, URLs, the `sluice` command, the admin site and the demo."""

__version__ = "0.1.0"
