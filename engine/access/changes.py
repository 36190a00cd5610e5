"""Logging what a user or group was given or lost, apart from rights on one object, which `rights` logs."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.contrib.auth.models import Group, Permission, User
from django.db.models import QuerySet

from engine.access import holders, log, rights
from engine.models import AccessEvent

FLAGS = {"is_active": "an active account", "is_superuser": "superuser status"}


class Standing(NamedTuple):
    """What a user or group has. One that is not stored has nothing."""

    flags: frozenset[str] = frozenset()
    groups: frozenset[int] = frozenset()
    permissions: frozenset[str] = frozenset()
    companies: frozenset[int] = frozenset()  # Where it takes effect.


def standing_of(holder: User | Group) -> Standing:
    """Read from the database, since a form may already have changed `holder`."""
    stored = type(holder).objects.filter(pk=holder.pk).first()
    if stored is None:
        return Standing()
    if isinstance(stored, Group):
        return Standing(permissions=_names(stored.permissions.all()), companies=_companies(stored.user_set.all()))
    flags = frozenset(words for field, words in FLAGS.items() if getattr(stored, field))
    groups = frozenset(stored.groups.values_list("pk", flat=True))
    return Standing(flags, groups, _names(stored.user_permissions.all()), _companies([stored]))


def log_since(before: Standing, holder: User | Group, actor: str) -> None:
    """Log each difference in every company where it takes effect, so that the company's auditor sees it."""
    after = standing_of(holder)
    companies: list[int | None] = [*sorted(before.companies | after.companies)]
    for company in companies or [None]:
        names = holders.group_names([company]) if company else dict(Group.objects.values_list("pk", "name"))
        whom = f"group “{names[holder.pk]}”" if isinstance(holder, Group) else rights.label(holder)
        for what in _beyond(after, before, names):
            log.record(AccessEvent.Action.GRANT, f"{what} to {whom}", company, actor)
        for what in _beyond(before, after, names):
            log.record(AccessEvent.Action.REVOKE, f"{what} from {whom}", company, actor)


def log_password(user: User, actor: str) -> None:
    """Log that the user has just been given a new password, or has lost it. Like a sign-in, it is of no company."""
    action = AccessEvent.Action.GRANT if user.has_usable_password() else AccessEvent.Action.REVOKE
    log.record(action, f"Password of {rights.label(user)}", None, actor)


@contextmanager
def logged(users: Iterable[User], actor: str) -> Iterator[None]:
    """Log what the block gives to these users, or takes from them."""
    before = {user: standing_of(user) for user in users}
    yield
    for user, standing in before.items():
        log_since(standing, user, actor)


def _beyond(more: Standing, less: Standing, group_names: dict[int, str]) -> Iterator[str]:
    yield from sorted(more.flags - less.flags)
    yield from sorted(f"group “{group_names[group]}”" for group in more.groups - less.groups)
    if permissions := sorted(more.permissions - less.permissions):
        yield f"permission{'s' * (len(permissions) > 1)} {', '.join(permissions)}"


def _names(permissions: QuerySet[Permission]) -> frozenset[str]:
    return frozenset(map(".".join, permissions.values_list("content_type__app_label", "codename")))


def _companies(users: Iterable[User]) -> frozenset[int]:
    return frozenset(company.pk for user in users for company in rights.companies_of(user))
