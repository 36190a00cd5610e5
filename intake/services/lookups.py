"""Groups and profiles by the names that people and files give them."""

from engine.errors import Refused
from engine.files.options import Companies
from intake.models import GroupCustomer, IntakeProfile


def find_group(number: str, companies: Companies) -> GroupCustomer:
    groups = GroupCustomer.objects.filter(company__in=companies, number__iexact=number.strip())
    found = list(groups.select_related("company"))
    if not found:
        raise Refused(f'There is no group customer "{number}", so no profile of it either.')
    if len(found) > 1:
        owners = ", ".join(sorted(group.company.name for group in found))
        raise Refused(f"Several companies have a group customer {number}: {owners}. Choose one (--company).")
    return found[0]


def find_profile(name: str, group: GroupCustomer) -> IntakeProfile:
    profile = group.profiles.filter(name__iexact=name.strip()).first()
    if profile is None:
        known = ", ".join(group.profiles.order_by("name").values_list("name", flat=True)) or "none"
        raise Refused(f'Group customer {group.number} has no profile "{name}". It has: {known}.')
    return profile
