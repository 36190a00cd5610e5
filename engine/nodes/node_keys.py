"""Checks that all nodes have one SECRET_KEY, since django-q drops the tasks that another key has signed."""

from django.db.models import QuerySet
from django.utils.crypto import get_random_string, salted_hmac

from engine.errors import Refused
from engine.models import Node, NodeKey


def check(alive: QuerySet[Node]) -> None:
    for key in NodeKey.objects.filter(node__in=alive).select_related("node"):
        if key.fingerprint != _fingerprint(key.salt):
            raise Refused(
                f"SECRET_KEY differs from that of the node {key.node} (process {key.node.pid} on {key.node.host}). "
                "Set the same SECRET_KEY on every machine. To change it, stop all nodes first."
            )


def record(node: Node) -> None:
    salt = get_random_string(32)
    NodeKey.objects.create(node=node, salt=salt, fingerprint=_fingerprint(salt))


def _fingerprint(salt: str) -> str:
    return salted_hmac(salt, "node key", algorithm="sha256").hexdigest()
