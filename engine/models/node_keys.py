from django.db import models

from engine.models.nodes import Node


class NodeKey(models.Model):
    """Enough of a node's SECRET_KEY to tell whether another is the same."""

    node = models.OneToOneField(Node, models.CASCADE, primary_key=True, related_name="+")
    salt = models.CharField(max_length=32)
    fingerprint = models.CharField(max_length=64)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Key of node {self.node_id}"
