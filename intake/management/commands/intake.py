from engine.commands import AppCommand
from intake.management import subcommands


class Command(AppCommand):
    help = "Describes enrollment files and loads them."
    subcommands = subcommands
