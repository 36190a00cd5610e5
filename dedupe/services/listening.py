"""Requests from a broker's queue, and their replies to another."""

from dedupe.services.units import CHANNEL
from engine.errors import Refused
from engine.messages import stomp_listener
from engine.messages.stomp_routes import FORM, Route, route_of


def declare() -> None:
    stomp_listener.declare(CHANNEL)


def route() -> Route:
    if found := route_of(CHANNEL):
        return found
    raise Refused(f"Say where the broker is: set DEDUPE_BROKER_URL to an address such as {FORM}.")
