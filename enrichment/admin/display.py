"""JSON and statuses as the pages show them."""

import re
from typing import Any

from engine.admin.pages import badge
from enrichment.models import Event
from enrichment.rules.documents import dump_json

TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\{\}|\[\]|[{}\[\],:]')


def indented(value: Any) -> str:
    """A value as indented JSON, with strings and numbers spelled exactly as in an output."""
    depth = 0

    def space(found: re.Match[str]) -> str:
        nonlocal depth
        token = found[0]
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        line = "\n" + "  " * depth
        if token in ("{", "[", ","):
            return token + line
        return line + token if token in ("}", "]") else ": " if token == ":" else token

    return TOKEN.sub(space, dump_json(value))


def status_badge(event: Event) -> str:
    return badge(event.status, event.get_status_display())
