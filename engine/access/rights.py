"""Where a user may work. Django's model permissions say what a user may do; rights on a company say where."""

from collections.abc import Iterable
from typing import Any, TypeVar

from django.contrib.auth.models import AnonymousUser, Group, User
from django.db import transaction
from django.db.models import Model, QuerySet
from django.db.models.expressions import RawSQL
from guardian.shortcuts import assign_perm, get_group_perms, get_user_perms, remove_perm

from engine.access import log
from engine.models import AccessEvent, Company

ACCESS = "engine.access_company"
REVEAL = "engine.reveal_sensitive"
MERGE = "engine.merge_profiles"
COMPANY_RIGHTS = (ACCESS, REVEAL, MERGE)
# Every page asks several times, and guardian takes 5 ms to build its own query.
_HELD = """SELECT CAST(held.object_pk AS bigint) FROM (
        SELECT object_pk, permission_id FROM guardian_userobjectpermission WHERE user_id = %s
        UNION ALL SELECT object_pk, permission_id FROM guardian_groupobjectpermission
        WHERE group_id IN (SELECT group_id FROM auth_user_groups WHERE user_id = %s)
    ) AS held
    JOIN auth_permission p ON p.id = held.permission_id JOIN django_content_type t ON t.id = p.content_type_id
    WHERE t.app_label = %s AND t.model = %s AND p.codename IN ({})"""

M = TypeVar("M", bound=Model)


def held_by(user: User | AnonymousUser, permissions: Iterable[str], objects: QuerySet[M]) -> QuerySet[M]:
    """The objects on which the user has one of the rights. A model permission of the same name does not count."""
    if not user.is_active:
        return objects.none()
    if user.is_superuser:
        return objects
    meta, names = objects.model._meta, [codename(permission) for permission in permissions]
    held = _HELD.format(", ".join(["%s"] * len(names)))
    return objects.filter(pk__in=RawSQL(held, [user.pk, user.pk, meta.app_label, meta.model_name, *names]))


def holds(user: User | AnonymousUser, right: str, company: Company) -> bool:
    return user.is_active and (
        user.is_superuser or held_by(user, [right], Company.objects.filter(pk=company.pk)).exists()
    )


def companies_of(user: User | AnonymousUser) -> QuerySet[Company]:
    return held_by(user, [ACCESS], Company.objects.all())


def has_every_company(user: User | AnonymousUser) -> bool:
    return user.is_superuser or not Company.objects.exclude(pk__in=companies_of(user)).exists()


@transaction.atomic
def grant(permission: str, holder: User | Group, obj: Model, company: Company, actor: str) -> None:
    if not _has_directly(permission, holder, obj):
        assign_perm(permission, holder, obj)
        log.record(AccessEvent.Action.GRANT, f"{_right(permission, obj)} to {label(holder)}", company, actor)


@transaction.atomic
def revoke(permission: str, holder: User | Group, obj: Model, company: Company, actor: str) -> None:
    if _has_directly(permission, holder, obj):
        remove_perm(permission, holder, obj)
        log.record(AccessEvent.Action.REVOKE, f"{_right(permission, obj)} from {label(holder)}", company, actor)


def label(obj: Model) -> str:
    return f"{obj._meta.verbose_name} “{obj}”"


def codename(permission: str) -> str:
    return permission.rpartition(".")[2]


def _right(permission: str, obj: Model) -> str:
    return f"{codename(permission)} on {label(obj)}"


def _has_directly(permission: str, holder: User | Group, obj: Model) -> bool:
    rights: Any = get_group_perms(holder, obj) if isinstance(holder, Group) else get_user_perms(holder, obj)
    return codename(permission) in rights
