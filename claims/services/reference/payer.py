"""Each company's payer, which is kept in its `Payer…` settings."""

from claims.rules.remittance.payer import SETTINGS, Payer
from engine.errors import Refused
from engine.models import Company
from engine.system_settings import CompanySetting, of_company

PAYER = {field: CompanySetting(*setting) for field, setting in SETTINGS.items()}


def payer_as_set(company_id: int) -> Payer:
    """The company's payer, with "" for each setting that has no value."""
    values = of_company(company_id)
    return Payer(**{field: values.get(setting.name, "") for field, setting in PAYER.items()})


def complete_payer(company: Company) -> Payer:
    """The payer for an 835, which needs every part."""
    payer = payer_as_set(company.pk)
    if missing := [setting.name for field, setting in PAYER.items() if not getattr(payer, field)]:
        raise Refused(
            f"Nothing is remitted for {company} until its payer is set. Set {', '.join(missing)} under System "
            "settings or with “sluice setting”, or load payer.csv with the reference data."
        )
    return payer
