from django.db import models
from django.db.models.functions import Lower

from engine.models import Company, Run
from engine.models.internal import InternalModel


class Namespace(models.Model):
    """A history of items, and the rules that compare them. Names are unique, since a message names no company."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="+")
    name = models.CharField(max_length=100)
    built_in = models.BooleanField(
        default=False, editable=False, help_text="Another app keeps it. It takes no messages."
    )
    current = models.ForeignKey("NamespaceVersion", models.SET_NULL, null=True, editable=False, related_name="+")

    class Meta:
        ordering = ["name"]
        default_permissions = ("view", "add", "change")
        permissions = [("review_namespace", "Can review the namespace's duplicates")]
        constraints = [models.UniqueConstraint(Lower("name"), name="one_namespace_per_name")]

    def __str__(self) -> str:
        return self.name


class NamespaceVersion(InternalModel):
    """One saved text of a namespace. A version with new keys comes into force once the history is re-keyed."""

    namespace = models.ForeignKey(Namespace, models.CASCADE, related_name="versions")
    number = models.IntegerField()
    xml = models.TextField()
    generation = models.BigIntegerField(help_text="Versions with the same keys share it, and so share their hashes.")
    rekeying = models.OneToOneField(Run, models.PROTECT, null=True, related_name="rekeyed_version")
    actor = models.CharField("who", max_length=200)
    at = models.DateTimeField("when", auto_now_add=True)

    class Meta(InternalModel.Meta):
        constraints = [models.UniqueConstraint(fields=["namespace", "number"], name="one_namespace_version")]

    def __str__(self) -> str:
        return f"Version {self.number}"
