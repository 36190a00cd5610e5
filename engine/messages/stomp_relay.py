"""A listener's work: from the request queue to the inbox, and from the outbox to the reply queue."""

import logging
import math
import secrets
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from functools import partial

from django.db import connection

from engine import hooks
from engine.files import storage
from engine.messages import inbox, outbox
from engine.messages.stomp_links import LOOK_SECONDS, Broken, Link
from engine.messages.stomp_routes import Route
from engine.models import Guard
from engine.nodes.shifts import Flag
from engine.nodes.supervisor import riding_out_outages

TURN_SECONDS = 5
LONGEST_PAUSE = 5
CONNECTS_PER_TURN = 12
TRIES = 3
logger = logging.getLogger(__name__)


class _Unsent(Broken):
    """The broker is there, so the next reply need not wait long for a connection."""


def relay(route: Route, over: Flag) -> None:
    turn = Turn(route.channel)
    while not over.is_set():
        if turn.take():
            _relay_in_turn(route, turn, over)
            over.wait(1)  # Another listener gets the first chance.
        over.wait(0.5)


def _relay_in_turn(route: Route, turn: "Turn", over: Flag) -> None:
    """Each way has its own connection, since a broker closes or blocks the one on which it refuses a reply."""
    ended = Flag()
    with ThreadPoolExecutor(2) as threads:
        ways = [
            threads.submit(_stay_connected, route, route.requests, ended, partial(_receive, route, ended)),
            threads.submit(_stay_connected, route, route.replies, ended, partial(_send, route, ended, Counter())),
        ]
        try:
            while not (over.is_set() or wait(ways, LOOK_SECONDS, FIRST_COMPLETED).done) and turn.keep():
                pass
        finally:
            ended.set()
    turn.give_up()
    for way in ways:
        way.result()


class Turn:
    """A broker deals messages out among its listeners, which would lose their order. So only one listens at a time.

    That one keeps changing a guard's version. Another takes over once it has stood still, or is zero.
    """

    def __init__(self, channel: str) -> None:
        self._name = f"listener:{channel}"
        self._version, self._since = 0, time.monotonic()

    def take(self) -> bool:
        with riding_out_outages():
            seen, self._version = self._version, -1  # After an outage, the holder gets its full time again.
            self._version = Guard.objects.get_or_create(key=self._name, defaults={"version": 0})[0].version
            if self._version != seen:
                self._since = time.monotonic()
            if self._version == 0 or time.monotonic() - self._since > TURN_SECONDS:
                return self._change()
        return False

    def keep(self) -> bool:
        with riding_out_outages():
            return time.monotonic() - self._since < 1 or self._change()
        return True

    def give_up(self) -> None:
        with riding_out_outages():
            Guard.objects.filter(key=self._name, version=self._version).update(version=0)

    def _change(self) -> bool:
        version = 1 + secrets.randbits(30)
        if changed := Guard.objects.filter(key=self._name, version=self._version).update(version=version):
            self._version, self._since = version, time.monotonic()
        return bool(changed)


def _stay_connected(route: Route, queue: str, ended: Flag, use: Callable[[Link], None]) -> None:
    """It gives up after about half a minute, which ends the turn: another machine may still reach the broker."""
    told, failures = "", 0
    while not ended.is_set() and failures < CONNECTS_PER_TURN:
        connected = math.inf
        try:
            with Link(route.broker) as link:
                connected = time.monotonic()
                use(link)
        except Broken as trouble:
            if isinstance(trouble, _Unsent) or time.monotonic() - connected > LONGEST_PAUSE:
                failures = 0
            if str(trouble) != told:
                told = str(trouble)
                logger.warning("%s on %s: %s. Sluice keeps trying.", queue, route.broker, told.rstrip(". "))
            ended.wait(min(LOOK_SECONDS * 2**failures, LONGEST_PAUSE))
            failures += 1
    connection.close()


def _receive(route: Route, ended: Flag, link: Link) -> None:
    link.subscribe(route.requests)
    delivery = None
    while not ended.is_set():
        link.check()
        if delivery := delivery or link.take():
            with riding_out_outages():
                message = inbox.receive(route.channel, delivery.body, route.requests, "listener", delivery.headers)
                hooks.reach("message stored")
                link.acknowledge(delivery)
                delivery.body.close()
                delivery = None
                if message.error:
                    logger.warning("%s has failed. It is kept in the inbox, with the cause.", message)


def _send(route: Route, ended: Flag, failures: Counter[int], link: Link) -> None:
    while not ended.is_set():
        link.check()
        with riding_out_outages():
            if claim := outbox.claim(route.channel):
                _send_one(route, claim, failures, link)
            else:
                time.sleep(LOOK_SECONDS)


def _send_one(route: Route, claim: outbox.Claim, failures: Counter[int], link: Link) -> None:
    """A reply keeps its place through a broker's restart, and loses it only by failing on several connections."""
    reply = claim.message
    body = storage.open_stored(reply.stored).read()
    try:
        link.send(route.replies, reply.headers | {"sluice-id": outbox.stable_id(reply)}, body, claim.renew)
    except Broken as trouble:
        failures[reply.pk] += 1
        if reply.error or failures[reply.pk] >= TRIES:
            del failures[reply.pk]
            claim.put_off(str(trouble))
        else:
            claim.release()
        raise _Unsent(str(trouble)) from None
    del failures[reply.pk]
    hooks.reach("reply sent")
    claim.sent()
