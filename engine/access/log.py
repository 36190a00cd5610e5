"""Writing the access log. An entry is written before the data is shown, so a failure to write it shows nothing."""

from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import timedelta
from string import Formatter
from typing import Any, NamedTuple

from django.db import connection, transaction
from django.db.models import Model
from django.utils import timezone
from django.utils.text import capfirst

from engine.models import AccessEvent, AccessMention, Company

REPEATS_WITHIN = timedelta(minutes=15)
LATEST_COMPARED = 50
WithoutRows = Callable[[type[Model], Collection[int]], Iterable[Mapping[str, Any]]]


class Mention(NamedTuple):
    kind: str
    key: int


def mention(row: Model | Mention) -> Mention:
    return row if isinstance(row, Mention) else Mention(row._meta.label_lower, row.pk)


def name_of(row: Model) -> str:
    """How the log names a row: by its id, since a row's own text may hold a person's name, as a file's name can.

    A model whose pages show another number of Sluice's own has a `name_in_log`, such as "Claim {number}".
    """
    form, fields = _form_of_name(type(row))
    return form.format_map({name: getattr(row, name) for name in fields})


def names_of(model: type[Model], ids: Collection[int], without_rows: WithoutRows) -> dict[int, str]:
    """The names of rows by their ids, even of rows that are gone."""
    form, fields = _form_of_name(model)
    plain = {key: f"{capfirst(str(model._meta.verbose_name))} {key}" for key in ids}
    if fields == ["pk"]:
        return plain
    rows: list[Mapping[str, Any]] = list(model._default_manager.filter(pk__in=ids).values("pk", *fields))
    rows += without_rows(model, set(ids).difference(row["pk"] for row in rows))
    return plain | {row["pk"]: form.format_map(row) for row in rows}


def _form_of_name(model: type[Model]) -> tuple[str, list[str]]:
    form = getattr(model, "name_in_log", f"{capfirst(str(model._meta.verbose_name))} {{pk}}")
    return form, [name for _, name, _, _ in Formatter().parse(form) if name]


def record(
    action: AccessEvent.Action,
    subject: str,
    company: Company | int | None,
    actor: str,
    about: Iterable[Model | Mention] = (),
    *,
    polled: bool = False,
) -> None:
    """Add an entry. `subject` must hold no sensitive value, typed text or file's name: see `name_of`.

    `about` is whom the access showed, or a scope that stands for them, such as a file. An answer that is `polled` is
    asked for every few seconds, so it is logged again only when it shows more, or after REPEATS_WITHIN.
    """
    company_id = company.pk if isinstance(company, Company) else company
    event = AccessEvent(company_id=company_id, actor=actor, action=action, subject=subject)
    mentions = dict.fromkeys(map(mention, about))
    if polled and _repeats(event, mentions):
        return
    with transaction.atomic(savepoint=False):
        event.save()
        AccessMention.objects.bulk_create(AccessMention(event=event, kind=kind, key=key) for kind, key in mentions)


def export_of_everything(subject: str, actor: str) -> None:
    """Log a copy of the whole database, once for each company. A backup may be of one that is yet to be upgraded."""
    has_mentions = AccessMention._meta.db_table in connection.introspection.table_names()
    with transaction.atomic():
        for key in Company.objects.values_list("pk", flat=True):
            about = [Mention(Company._meta.label_lower, key)] if has_mentions else []
            record(AccessEvent.Action.EXPORT, subject, key, actor, about)


def _repeats(event: AccessEvent, mentions: Iterable[Mention]) -> bool:
    since = timezone.now() - REPEATS_WITHIN
    same = [
        earlier.pk
        for earlier in AccessEvent.objects.filter(actor=event.actor).order_by("-id")[:LATEST_COMPARED]
        if earlier.at > since
        and (earlier.action, earlier.subject, earlier.company_id) == (event.action, event.subject, event.company_id)
    ]
    logged = AccessMention.objects.filter(event__in=same).values_list("kind", "key")
    return bool(same) and set(logged).issuperset(mentions)
