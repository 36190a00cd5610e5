from dedupe.management import subcommands
from engine.commands import AppCommand


class Command(AppCommand):
    help = "Checks units of work for duplicates."
    subcommands = subcommands
