"""Duplicates' part of the demo: two messages of payments, of which the second repeats some of the first."""

from dedupe.models import Unit
from dedupe.services import namespaces
from dedupe.services.units import CHANNEL
from engine.demo import EXAMPLES, USER, Demo
from engine.messages import inbox
from engine.nodes import work

FOLDER = EXAMPLES / "dedupe"
ENVIRONMENT = {"DEDUPE_BROKER_URL": ""}


def load(demo: Demo) -> None:
    namespaces.define(demo.company, (FOLDER / "namespace.xml").read_text(encoding="utf-8"), USER)
    for name in ("1-first.txt", "2-repeats.txt"):
        with (FOLDER / name).open("rb") as stream:
            inbox.receive(CHANNEL, stream, name, USER)
        work.drain()
        demo.say(f"{name}: {Unit.objects.latest('pk').get_status_display().lower()}")
