"""Fetches from Reltio what an event's mappings read, and no more."""

from functools import cache
from typing import TYPE_CHECKING, Any

from enrichment.rules.errors import EventError
from enrichment.rules.events import is_cut_short, updated_time
from enrichment.rules.main_entity import Document, as_created, as_deleted, main_uri, stated_type
from enrichment.services.reltio.client import Client, NotFound, client_for

if TYPE_CHECKING:
    from enrichment.rules.configuration.reader import Configuration, Payload


def fetch(
    configuration: "Configuration", payload: "Payload", event: Document, uri: str, fetched: dict[str, Any]
) -> None:
    """Fill `fetched` with "dcr", "main" and "tasks" as each arrives, so that a failed event shows what was fetched."""
    needs = payload.needs
    if is_cut_short(event):
        addresses = configuration.addresses
        if not (addresses.reltio_url and addresses.auth_url and addresses.tenant):
            raise EventError(
                "Reltio left the DCR out of this large event. Set reltioUrl, authUrl and tenant, and replay it."
            )
        needs |= {"dcr"}
    if not needs:
        return
    client = client_for(configuration.addresses)
    if needs & {"dcr", "main"}:
        fetched["dcr"] = client.change_request(uri, updated_time(event.get("object")))
    if "main" in needs:
        fetched["main"], needs = _main(client, configuration, payload, fetched["dcr"])
    if "tasks" in needs:
        fetched["tasks"] = client.tasks(uri)


def _main(
    client: Client, configuration: "Configuration", payload: "Payload", dcr: Document
) -> tuple[Document, frozenset[str]]:
    """The DCR's main entity, and the inputs that the mappings for that entity's type read."""
    read = cache(lambda uri: _read(client, dcr, uri))

    def type_of(uri: str) -> str:
        return stated_type(dcr, uri) or str(read(uri).get("type", ""))

    uri = main_uri(dcr, configuration.main_entity_path, configuration.main_entity_types, type_of)
    needs = payload.needs_for(main_type := type_of(uri))
    return read(uri) if "main" in needs else {"uri": uri, "type": main_type}, needs


def _read(client: Client, dcr: Document, uri: str) -> Document:
    found = as_created(dcr, uri)
    if found is None or dcr.get("state") == "APPLIED":
        try:
            found = client.entity_or_relation(uri)
        except NotFound:
            if deleted := as_deleted(dcr, uri):
                return deleted
            if found is None:
                raise
    kind = found.get("type") or stated_type(dcr, uri)
    if not kind or not isinstance(kind, str):
        raise EventError(f"Reltio gives no type for {uri}, in the object or in the DCR's objectsInfo.")
    return found | {"type": kind}
