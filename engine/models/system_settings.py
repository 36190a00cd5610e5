from django.db import models


class SystemSetting(models.Model):
    """The value in force. Its type, range and default are declared in code, by `engine.system_settings`."""

    name = models.CharField(max_length=100, unique=True)
    value = models.CharField(max_length=200)

    class Meta:
        ordering = ["name"]
        default_permissions = ("view", "change")

    def __str__(self) -> str:
        return self.name


class SettingChange(models.Model):
    setting = models.ForeignKey(SystemSetting, models.PROTECT, related_name="changes")
    at = models.DateTimeField("when", auto_now_add=True)
    actor = models.CharField("who", max_length=200)
    old = models.CharField("from", max_length=200)
    new = models.CharField("to", max_length=200)

    class Meta:
        ordering = ["-id"]
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.old} → {self.new}"
