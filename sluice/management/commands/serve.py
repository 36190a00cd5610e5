from typing import Any

from django.contrib.auth.models import User
from django.core.management import call_command
from django.core.management.base import CommandParser

from engine.commands import SluiceCommand
from engine.nodes import heartbeats, node_keys
from engine.terminal import whole_number
from sluice import serving


class Command(SluiceCommand):
    help = "Migrates, then runs the admin and workers on loopback until Ctrl-C or SIGTERM."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        ports = whole_number(0, 65535)
        parser.add_argument("--port", metavar="N", type=ports, default=8000, help="default: 8000; 0 takes a free one")
        parser.add_argument("--no-workers", action="store_true", help="only the admin; `sluice worker` does the work")

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        with serving.listen(port) as listener:
            call_command("migrate", verbosity=0)
            node_keys.check(heartbeats.alive())
            lines = [f"Sluice is at {serving.address(listener)}", *self.prepare(), "Ctrl-C stops it."]
            serving.serve(listener, lambda: print(*lines, sep="\n", flush=True), not options["no_workers"])
        self.say("Stopped.")

    def prepare(self) -> list[str]:
        """Get ready to serve, and return the lines that tell a person how to sign in."""
        return [] if User.objects.exists() else ["Nobody can sign in yet. Run `sluice createsuperuser`."]
