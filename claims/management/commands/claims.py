from claims.management import subcommands
from engine.commands import AppCommand


class Command(AppCommand):
    help = "Checks and loads X12 837 files and reference data, and lists and remits claims."
    subcommands = subcommands
