from engine.commands import AppCommand
from enrichment.management import subcommands


class Command(AppCommand):
    help = "Turns Reltio's data change request events into messages for the systems downstream."
    subcommands = subcommands
