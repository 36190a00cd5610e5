from django.db.models import QuerySet

from engine.errors import Refused
from engine.models import Company


def companies_named(name: str | None) -> QuerySet[Company]:
    """The company that `--company` names, or all companies if the option is left out."""
    if name is None:
        return Company.objects.all()
    companies = Company.objects.filter(name__iexact=name.strip())
    if not companies.exists():
        raise Refused(f'There is no company "{name}".')
    return companies
