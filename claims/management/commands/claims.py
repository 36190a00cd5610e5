from claims.management import subcommands
from engine.commands import AppCommand


class Command(AppCommand):
    help = "Checks and loads X12 837 files, and lists their claims."
    subcommands = subcommands
