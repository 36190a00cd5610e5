"""Settings that staff change while Sluice runs. A value is read from the database each time it is needed."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from django.apps.registry import Apps
from django.db import transaction

from engine import bulk
from engine.errors import Refused
from engine.models import Company, SettingChange, SystemSetting

BRIEF = 70  # Characters.
_declared: dict[str, "Setting | CompanySetting"] = {}


@dataclass(frozen=True)
class Setting:
    """A whole number within limits, which all companies share. Creating an instance declares the setting."""

    name: str
    default: int
    least: int
    most: int
    help: str
    title: str = ""  # A plain name, where the words of `name` do not make one.

    def __post_init__(self) -> None:
        _declared[self.name] = self

    @property
    def expected(self) -> str:
        return f"a whole number from {self.least} to {self.most}"

    def parse(self, text: str) -> int:
        text = text.strip()
        if not (text.isdecimal() and len(text) < 20 and self.least <= int(text) <= self.most):
            raise Refused(f'{self.name} must be {self.expected}, not "{text}".')
        return int(text)

    def get(self) -> int:
        """The present value. It is read for every batch, so the query is not left to the ORM to build."""
        sql = "SELECT value FROM engine_systemsetting WHERE name = %s AND company_id IS NULL"
        rows = bulk.select_often(sql, self.name)
        return int(rows[0][0] or self.default) if rows else self.default


@dataclass(frozen=True)
class CompanySetting:
    """Text of a certain form, which each company sets for itself. Creating an instance declares the setting."""

    name: str
    expected: str
    read: Callable[[str], str]  # Gives the value to store, or "" if the text is not as expected.
    help: str
    for_superusers: bool = False  # Whether only they may change it in the admin.
    in_paragraphs: bool = False
    title: str = ""
    default: ClassVar[str] = ""

    def __post_init__(self) -> None:
        _declared[self.name] = self

    def parse(self, text: str) -> str:
        if not (value := self.read(text.strip())):
            raise Refused(f'{self.name} must be {self.expected}, not "{in_brief(text.strip())}".')
        return value


def title_of(setting: Setting | CompanySetting) -> str:
    """The plain name that pages show beside the setting's key: "Payer tax id" for PayerTaxId."""
    return setting.title or re.sub("(?<=[a-z])(?=[A-Z])", " ", setting.name).capitalize()


def in_brief(value: object) -> str:
    """A value for a list or a message: its first line, cut short if it is long."""
    first, more, _ = str(value).partition("\n")
    return f"{first[:BRIEF]}…" if more or len(first) > BRIEF else first


def of_company(company_id: int) -> dict[str, str]:
    """The company's own settings, by name. A setting with no value is empty or missing."""
    return dict(bulk.select("SELECT name, value FROM engine_systemsetting WHERE company_id = %s", company_id))


CPU_SHARE = Setting(
    "CpuSharePercent", 80, 1, 100, "The share of a node's cores that get a worker each.", "Share of cores, in percent"
)
FAILOVER = Setting(
    "FailoverSeconds",
    120,
    1,
    86_400,
    "How long work waits for its own nodes before any may take it.",
    "Seconds before work moves",
)
HTTP_RATE = Setting(
    "HttpRequestsPerMinute",
    12_000,
    1,
    1_000_000,
    "How many requests one token may make in a minute.",
    "HTTP requests a minute",
)
IDLE_MINUTES = Setting(
    "IdleMinutes", 15, 2, 240, "How long a sign-in lasts with no typing or clicking.", "Idle minutes before sign-out"
)
LEASE_SECONDS = Setting(
    "LeaseSeconds", 60, 30, 3600, "How long a silent worker keeps its batch.", "Seconds to wait for a worker"
)
NODE_TIMEOUT = Setting(
    "NodeTimeoutSeconds",
    30,
    5,
    3600,
    "How long a node may be silent before it counts as dead.",
    "Seconds to wait for a node",
)


def declared() -> dict[str, Setting | CompanySetting]:
    return dict(sorted(_declared.items()))


def named(name: str) -> Setting | CompanySetting:
    for setting in _declared.values():
        if setting.name.casefold() == name.casefold():
            return setting
    raise Refused(f'There is no system setting "{name}". There are: {", ".join(declared())}.')


@transaction.atomic
def change(name: str, text: str, actor: str, company: Company | None = None) -> None:
    """Check and store a new value, and record the change. `company` is given only for a company's own setting."""
    setting = named(name)
    assert isinstance(setting, CompanySetting) == (company is not None)
    new = str(setting.parse(text))
    rows = SystemSetting.objects.select_for_update()
    row, _ = rows.get_or_create(name=setting.name, company=company, defaults={"value": str(setting.default)})
    if row.value != new:
        SettingChange.objects.create(setting=row, actor=actor, old=row.value, new=new)
        row.value = new
        row.save()


def add_missing_rows(apps: Apps | None = None, **signal: Any) -> None:
    if apps is not None and not hasattr(apps.all_models["engine"].get("systemsetting"), "company"):
        return  # `migrate` stopped at a migration from before companies had settings.
    _add_rows(Setting, [None])
    _add_rows(CompanySetting, Company.objects.values_list("pk", flat=True))


def add_rows_of_company(instance: Company, **signal: Any) -> None:
    _add_rows(CompanySetting, [instance.pk])


def _add_rows(kind: type[Setting | CompanySetting], company_ids: Iterable[int | None]) -> None:
    """Give each declared setting a row with its default, so that the admin can list the setting."""
    rows = [
        SystemSetting(company_id=company_id, name=name, value=str(setting.default))
        for company_id in company_ids
        for name, setting in _declared.items()
        if isinstance(setting, kind)
    ]
    SystemSetting.objects.bulk_create(rows, ignore_conflicts=True)
