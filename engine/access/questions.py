"""Reading the access log: who has seen a member, and what a user saw."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, datetime, time
from typing import Any, NamedTuple

from django.apps import apps
from django.contrib.auth.models import User
from django.db.models import Model, QuerySet
from django.utils import timezone

from engine.access import log, people
from engine.access.log import Mention
from engine.models import AccessEvent, AccessMention, Company
from formats.batching import batched

ENTRIES_AT_ONCE = 200
FIRST_DAY, LAST_DAY = date(1970, 1, 1), date(9000, 1, 1)  # A day beyond these can overflow in another time zone.


class Question(NamedTuple):
    members: Sequence[int] = ()
    user: str = ""
    action: str = ""
    first: date | None = None
    last: date | None = None


def answer(question: Question, events: QuerySet[AccessEvent], companies: QuerySet[Company]) -> QuerySet[AccessEvent]:
    """Those of `events` that answer the question. Only members of `companies` can be asked about."""
    if question.members:
        events = events.filter(pk__in=_showing(people.register().members.same_people(question.members, companies)))
    if question.user:
        # In a subquery, or SQLite would rather read all entries of the company or the action.
        events = events.filter(pk__in=AccessEvent.objects.filter(actor__in=_spellings(question.user)).values("pk"))
    if question.action:
        events = events.filter(action=question.action)
    if question.first:
        events = events.filter(at__gte=_moment(question.first, time.min))
    if question.last:
        events = events.filter(at__lte=_moment(question.last, time.max))
    return events


def _spellings(user: str) -> list[str]:
    """The name as typed or, if no user has exactly that name, as users spell it in another letter case."""
    names = list(User.objects.filter(username__iexact=user).values_list("username", flat=True))
    return [user] if user in names else [user, *names]


def _moment(day: date, at: time) -> datetime:
    return timezone.make_aware(datetime.combine(min(max(day, FIRST_DAY), LAST_DAY), at))


def _showing(members: Collection[int]) -> Any:
    """The ids of the entries that mention these members or what stands for them. Each part reads one index."""
    if not members:
        return []
    parts = [
        AccessMention.objects.filter(kind=kind, key__in=keys, **{"event__at__gte": since} if since else {})
        for tracer in people.register().tracers
        for kind, keys, since in tracer(members)
    ]
    first, *others = (part.values("event") for part in parts)
    return first.union(*others, all=True)


def mentions_in(events: Iterable[AccessEvent]) -> dict[int, list[Mention]]:
    """The rows that each entry mentions. A scope that is not a row is left out, since the subject tells it."""
    rows = AccessMention.objects.filter(event__in=[event.pk for event in events]).order_by("pk")
    found = defaultdict(list)
    for event, kind, key in rows.values_list("event", "kind", "key"):
        if model_of(kind):
            found[event].append(Mention(kind, key))
    return found


def model_of(kind: str) -> type[Model] | None:
    app, _, name = kind.partition(".")
    return apps.all_models.get(app, {}).get(name)


def names_of(mentions: Iterable[Mention]) -> dict[Mention, str]:
    keys = defaultdict(set)
    for kind, key in mentions:
        keys[kind].add(key)
    return {
        Mention(kind, key): name
        for kind in keys
        if (model := model_of(kind))
        for some in batched(keys[kind], people.IDS_AT_ONCE)
        for key, name in log.names_of(model, some, people.without_rows).items()
    }


def entries(events: QuerySet[AccessEvent]) -> Iterator[tuple[AccessEvent, list[str]]]:
    """Each entry with the names of what it showed, oldest first, a page at a time."""
    for page in batched(events.select_related("company").order_by("pk").iterator(), ENTRIES_AT_ONCE):
        shown = mentions_in(page)
        names = names_of(each for mentions in shown.values() for each in mentions)
        yield from ((event, [names[each] for each in shown[event.pk]]) for event in page)
