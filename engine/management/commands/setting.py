from typing import Any

from django.core.management.base import CommandParser

from engine import system_settings
from engine.commands import SluiceCommand
from engine.terminal import actor, add_json


class Command(SluiceCommand):
    help = "Lists, shows or changes system settings. A change takes effect without a restart."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", nargs="?", metavar="NAME")
        parser.add_argument("value", nargs="?", metavar="VALUE")
        add_json(parser)

    def handle(self, *args: Any, name: str | None, value: str | None, json: bool, **options: Any) -> None:
        settings = [system_settings.named(name)] if name else list(system_settings.declared().values())
        if name and value is not None:
            old = settings[0].get()
            system_settings.change(name, value, actor())
            self.say(f"{settings[0].name} was {old}, and is now {settings[0].get()}.")
        if json:
            self.print_json({setting.name: setting.get() for setting in settings})
        elif not name:
            width = max(len(setting.name) for setting in settings)
            widest = max(len(str(setting.get())) for setting in settings)
            for setting in settings:
                self.stdout.write(f"{setting.name:{width}}  {setting.get():>{widest}}  {setting.help}")
        elif value is None:
            self.stdout.write(str(settings[0].get()))
