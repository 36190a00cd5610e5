from engine.files.commands import FileCommand
from revenue.management import subcommands
from revenue.services.file_type import METER_FILES


class Command(FileCommand):
    help = "Imports meter readings, and finds the meters that under-report."
    subcommands = subcommands
    file_type = METER_FILES
