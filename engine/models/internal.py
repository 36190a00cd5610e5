from django.db import models


class InternalModel(models.Model):
    """A table with no admin pages of its own, and so with no permissions to grant."""

    class Meta:
        abstract = True
        default_permissions = ()
