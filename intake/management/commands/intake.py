from engine.files.commands import FileCommand
from intake.management import subcommands
from intake.services.file_type import ENROLLMENT_FILES


class Command(FileCommand):
    help = "Describes enrollment files and loads them."
    subcommands = subcommands
    file_type = ENROLLMENT_FILES
