"""Typed values that staff change while Sluice runs. Each is read from the database when it is needed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.apps.registry import Apps
from django.db import transaction

from engine.errors import Refused
from engine.models import SettingChange, SystemSetting

_declared: dict[str, "Setting | TextSetting"] = {}


@dataclass(frozen=True)
class Setting:
    """A whole number within limits. Making one declares it."""

    name: str
    default: int
    least: int
    most: int
    help: str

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
        return int(_stored(self.name) or self.default)


@dataclass(frozen=True)
class TextSetting:
    """Text of a certain form, and never empty. Making one declares it."""

    name: str
    default: str
    expected: str
    accepts: Callable[[str], object]
    help: str

    def __post_init__(self) -> None:
        _declared[self.name] = self

    def parse(self, text: str) -> str:
        text = text.strip()
        if not (text and self.accepts(text)):
            raise Refused(f'{self.name} must be {self.expected}, not "{text}".')
        return text

    def get(self) -> str:
        return _stored(self.name) or self.default


def _stored(name: str) -> str | None:
    return SystemSetting.objects.filter(name=name).values_list("value", flat=True).first()


CPU_SHARE = Setting("CpuSharePercent", 80, 1, 100, "The share of a node's cores that get a worker each.")
LEASE_SECONDS = Setting("LeaseSeconds", 60, 30, 3600, "How long a silent worker keeps its batch.")
NODE_TIMEOUT = Setting("NodeTimeoutSeconds", 30, 5, 3600, "How long a node may miss heartbeats before it is dead.")


def declared() -> dict[str, Setting | TextSetting]:
    return dict(sorted(_declared.items()))


def named(name: str) -> Setting | TextSetting:
    for setting in _declared.values():
        if setting.name.casefold() == name.casefold():
            return setting
    raise Refused(f'There is no system setting "{name}". There are: {", ".join(declared())}.')


@transaction.atomic
def change(name: str, text: str, actor: str) -> None:
    setting = named(name)
    new = str(setting.parse(text))
    rows = SystemSetting.objects.select_for_update()
    row, _ = rows.get_or_create(name=setting.name, defaults={"value": str(setting.default)})
    if row.value != new:
        SettingChange.objects.create(setting=row, actor=actor, old=row.value, new=new)
        row.value = new
        row.save()


def add_missing_rows(apps: Apps | None = None, **signal: Any) -> None:
    if apps is None or "systemsetting" in apps.all_models["engine"]:  # Not when migrating back to nothing.
        rows = [SystemSetting(name=name, value=str(setting.default)) for name, setting in _declared.items()]
        SystemSetting.objects.bulk_create(rows, ignore_conflicts=True)
