from django.db import models


class Company(models.Model):
    name = models.CharField(max_length=100, unique=True)

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "companies"
        permissions = [
            ("access_company", "Can see the company's data"),
            ("reveal_sensitive", "Can reveal sensitive values and download files"),
            ("merge_profiles", "Can merge all of the company's profiles"),
        ]

    def __str__(self) -> str:
        return self.name


class AccessEvent(models.Model):
    """An entry of the access log: a right given or taken, sensitive data shown, or reference data loaded."""

    class Action(models.TextChoices):
        GRANT = "grant", "Granted"
        REVOKE = "revoke", "Revoked"
        REVEAL = "reveal", "Revealed"
        DOWNLOAD = "download", "Downloaded"
        LOAD = "load", "Loaded"

    company = models.ForeignKey(Company, models.PROTECT, related_name="+")
    at = models.DateTimeField("when", auto_now_add=True)
    actor = models.CharField("who", max_length=200)
    action = models.CharField(max_length=10, choices=Action)
    subject = models.TextField("what")

    def __str__(self) -> str:
        return f"{self.get_action_display()}: {self.subject}"
