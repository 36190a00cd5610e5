"""The process in which a node listens to a STOMP broker."""

from engine.messages.stomp_routes import Route, route_of
from engine.nodes import listeners
from engine.nodes.shared_memory import Flag


def declare(channel: str) -> None:
    """Have nodes listen for an inbox channel, wherever the environment gives the channel a broker."""
    listeners.declare(lambda: on_broker(route) if (route := route_of(channel)) else None)


def on_broker(route: Route) -> listeners.Listener:
    def main(over: Flag) -> None:
        from engine.messages.stomp_relay import relay  # stomp.py is optional, and slow to import.

        relay(route, over)

    return listeners.Listener(route.requests, main)
