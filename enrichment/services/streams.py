"""Deploying and resuming a stream, and finding the configuration that is in force."""

import os

from django.db import transaction

from engine.errors import Refused
from engine.models import Company
from engine.runs import guards
from engine.terminal import checked_name
from enrichment.models import ConfigurationRecord, Stream
from enrichment.rules.configuration.address_reader import Addresses
from enrichment.rules.configuration.reader import Configuration, read_configuration
from enrichment.services.reltio import client


@transaction.atomic
def deploy(
    company: Company, name: str, text: str, actor: str, *, note: str = "", seen: int | None = None
) -> ConfigurationRecord:
    """Put a configuration in force, creating the stream if it is new. `seen` is the version that was edited."""
    name, addresses = checked_name(name, "stream's name", 100), read_configuration(text).addresses
    guards.take(["streams"])
    stream, new = Stream.objects.get_or_create(name__iexact=name, defaults={"name": name, "company": company})
    if stream.company_id != company.pk:
        raise Refused(f'Another company has a stream named "{stream}". Choose another name.')
    _refuse_shared_queue(stream, addresses)
    last = None if new else in_force(stream)
    if last and seen is not None and seen != last.number:
        raise Refused(f"{last.actor} has deployed version {last.number} meanwhile. Compare it with yours first.")
    if last and last.text == text:
        return last
    record = stream.versions.create(number=last.number + 1 if last else 1, text=text, note=note, actor=actor)
    record.refresh_from_db()
    return record


@transaction.atomic
def resume(stream: Stream, actor: str) -> None:
    guards.take(["streams"])
    _refuse_shared_queue(stream, configuration_of(stream).addresses)
    Stream.objects.filter(pk=stream.pk).update(paused=False)


def _refuse_shared_queue(stream: Stream, addresses: Addresses) -> None:
    for other in Stream.objects.exclude(pk=stream.pk).filter(paused=False):
        if addresses.input_queue and configuration_of(other).addresses.input_queue == addresses.input_queue:
            raise Refused(
                "Another stream reads that inputQueue, and each would get only some of the events. "
                "Give this one a queue of its own, or pause the other."
            )


def named(name: str) -> Stream:
    if stream := Stream.objects.filter(name__iexact=name.strip()).first():
        return stream
    known = ", ".join(Stream.objects.values_list("name", flat=True))
    raise Refused(f'There is no stream "{name}". ' + (f"There are: {known}." if known else "Deploy it first."))


def in_force(stream: Stream) -> ConfigurationRecord:
    return stream.versions.latest("number")


def configuration_of(stream: Stream) -> Configuration:
    return read_configuration(in_force(stream).text)


def check_can_run(configuration: Configuration) -> None:
    """Refuse a configuration that lacks an address or a secret, before it takes events that could only fail."""
    if configuration.missing:
        raise Refused(f"The configuration lacks {', '.join(configuration.missing)}. Add that, and deploy it again.")
    if configuration.needs and (unset := [name for name in client.SECRETS if not os.environ.get(name)]):
        raise Refused(f"Set {' and '.join(unset)} in the environment.")
