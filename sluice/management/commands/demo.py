import os
import shutil
import signal
import sys
import tempfile
from typing import Any

from django.conf import settings

from engine.nodes.children import Child
from enrichment import stand_in
from sluice import demo
from sluice.management.commands import serve

FOLDER_VARIABLE = "SLUICE_DEMO_HOME"


class Command(serve.Command):
    help = "Loads sample files into a temporary folder, and serves the admin on them. Your own data is not touched."

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        if os.environ.get(FOLDER_VARIABLE) != str(settings.SLUICE_HOME):
            # The settings have chosen the database by now, so the demo starts over with others.
            folder = tempfile.mkdtemp(prefix="sluice-demo-")
            own = {
                FOLDER_VARIABLE: folder,
                "SLUICE_HOME": folder,
                "DATABASE_URL": "",
                "SECRET_KEY": "",
                "SLUICE_URL": "",
                "DEDUPE_BROKER_URL": "",
                "EMAIL_URL": "",
                "SLUICE_DROP_ROOT": "",
                "RELTIO_CLIENT_ID": stand_in.CLIENT_ID,
                "RELTIO_CLIENT_SECRET": stand_in.CLIENT_SECRET,
            }
            os.execve(sys.executable, sys.orig_argv, os.environ | own)
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the folder goes, whenever it comes.
        self.reltio = demo.stand_in()
        server = Child(self.reltio.serve)  # It has threads, and a node forks.
        try:
            super().handle(port=port, **options)
        finally:
            server.kill()
            shutil.rmtree(settings.SLUICE_HOME)

    def prepare(self) -> list[str]:
        password = demo.create(self.reltio, self.say)
        return [f"User: {demo.USER}", f"Password: {password}", "The demo's data is deleted when it stops."]
