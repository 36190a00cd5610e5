"""What a user lacks, and who can give it, in the words of the pages on which it is given."""

from collections.abc import Iterable

from django.apps import apps
from django.contrib.auth.models import AnonymousUser, Permission, User
from django.utils.text import get_text_list

from engine.access import rights
from engine.access.roles import groups_by_permission
from engine.models import Company

# Two needs that are no permission, but may be named wherever a permission is.
SUPERUSER = "superuser"
EVERY_COMPANY = "every company"


def missing(user: User | AnonymousUser, needs: Iterable[str], on: Company | None = None) -> list[str]:
    """The needs that the user does not meet. Rights on a company are looked for on the company `on`."""

    def meets(need: str) -> bool:
        if need == EVERY_COMPANY:
            return rights.has_every_company(user)
        if need in rights.COMPANY_RIGHTS:
            return on is not None and rights.holds(user, need, on)
        return user.has_perm(need)

    return [] if user.is_superuser else [need for need in dict.fromkeys(needs) if not meets(need)]


def in_words(needs: Iterable[str]) -> str:
    """The end of a sentence such as "This takes …"."""
    named = [_named(need) for need in needs]
    if None in named:
        return "a superuser. Ask one to do it."
    return f"{', and '.join(filter(None, named))}. A superuser can give you {'these' if len(named) > 1 else 'that'}."


def _named(need: str) -> str | None:
    """None for what no user can be given."""
    if need == EVERY_COMPANY:
        return "access to every company"
    app, _, codename = need.partition(".")
    permission = Permission.objects.filter(content_type__app_label=app, codename=codename).first()
    if permission is None:
        return None
    if need in rights.COMPANY_RIGHTS:
        return f"the right “{permission.name}”, from the company's Rights page"
    section = apps.get_app_config(app).verbose_name
    groups = groups_by_permission().get(need, [])
    held = (
        f"the group{'s' * (len(groups) > 1)} {get_text_list(list(groups), 'and')}" if groups else "no ready-made group"
    )
    return f"the permission “{permission.name}” ({section}), which comes with {held}"
