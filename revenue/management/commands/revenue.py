from engine.commands import AppCommand
from revenue.management import subcommands


class Command(AppCommand):
    help = "Imports meter readings, and finds the meters that under-report."
    subcommands = subcommands
