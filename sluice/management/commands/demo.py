import os
import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack
from typing import Any

from django.conf import settings

from engine.demo import USER
from sluice import demo
from sluice.management.commands import serve

FOLDER_VARIABLE = "SLUICE_DEMO_HOME"


class Command(serve.Command):
    help = "Loads sample files into a temporary folder, and serves the admin on them. Your own data is not touched."

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        if os.environ.get(FOLDER_VARIABLE) != str(settings.SLUICE_HOME):
            # The settings have chosen the database by now, so the process starts again with the demo's settings.
            folder = tempfile.mkdtemp(prefix="sluice-demo-")
            unset = dict.fromkeys(["DATABASE_URL", "SECRET_KEY", "SLUICE_URL", "EMAIL_URL", "SLUICE_DROP_ROOT"], "")
            own = {FOLDER_VARIABLE: folder, "SLUICE_HOME": folder}
            os.execve(sys.executable, sys.orig_argv, os.environ | unset | own | demo.ENVIRONMENT)
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that SIGTERM removes the folder too.
        with ExitStack() as self.cleanup:
            self.cleanup.callback(shutil.rmtree, settings.SLUICE_HOME)
            super().handle(port=port, **options)

    def prepare(self) -> list[str]:
        password = self.cleanup.enter_context(demo.loaded(self.say))
        return [f"User: {USER}", f"Password: {password}", "The demo's data is deleted when it stops."]
