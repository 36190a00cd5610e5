"""Outages of Reltio. During one, a stream leaves its queue alone, and events already taken wait for a retry."""

from datetime import timedelta

from django.db.models import Q
from django.db.models.functions import Now

from engine.errors import Refused
from enrichment.models import Stream
from enrichment.rules.configuration.reader import Configuration
from enrichment.rules.errors import EventError, Outage
from enrichment.services.reltio.client import client_for

LONGEST_RETRY_AFTER = 3600
STAY = "Events stay on the queue."


def note(stream: Stream, seconds: float = 0) -> None:
    """Record that a stream has met an outage. `seconds` is the pause that Reltio asked for, in Retry-After."""
    until = Now() + timedelta(seconds=min(seconds, LONGEST_RETRY_AFTER))
    Stream.objects.filter(Q(outage_until=None) | Q(outage_until__lt=until), pk=stream.pk).update(outage_until=until)


def check_reltio(stream: Stream, configuration: Configuration) -> None:
    """Raises Refused unless Reltio gives a token and, after an outage, every service that the stream needs answers."""
    if not configuration.needs:
        return
    client, noted = client_for(configuration.addresses), Stream.objects.filter(pk=stream.pk).exclude(outage_until=None)
    if noted.filter(outage_until__gt=Now()).exists():
        raise Refused(f"Reltio has asked for a pause. {STAY}")
    try:
        client.sign_in()
        if noted.exists():
            client.check_answers(configuration.needs)
            noted.filter(outage_until__lte=Now()).update(outage_until=None)
    except EventError as error:
        if isinstance(error, Outage):
            note(stream, error.seconds)
        raise Refused(f"{error} {STAY}") from None
