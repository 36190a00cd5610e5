import time
from typing import Any

from django.core.management.base import CommandParser

from engine.commands import SluiceCommand
from engine.nodes.supervisor import TICK_SECONDS, StopRequests, Supervisor
from engine.terminal import checked_name, whole_number


class Command(SluiceCommand):
    help = "Runs one node until Ctrl-C or SIGTERM."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--node", metavar="NAME", help="default: the machine's name")
        parser.add_argument("--workers", metavar="N", type=whole_number(1, 256), help="default: by CpuSharePercent")

    def handle(self, *args: Any, node: str | None, workers: int | None, **options: Any) -> None:
        name = None if node is None else checked_name(node, "node's name", 100)
        with StopRequests() as stops, Supervisor(stops, name, workers) as supervisor:
            self.say(f"Node {supervisor.node} is running. Workers: {supervisor.node.workers}. Ctrl-C stops it.")
            while not stops.count:
                supervisor.tick()
                time.sleep(TICK_SECONDS)
        self.say("Stopped.")
