from typing import Any

from django.core.management.base import CommandParser

from engine.commands import SluiceCommand
from engine.errors import Refused
from engine.models import AlertRecipient
from engine.monitoring import alert_mail


class Command(SluiceCommand):
    help = "Tries the mail settings."

    def add_arguments(self, parser: CommandParser) -> None:
        choices = parser.add_subparsers(required=True, metavar="SUBCOMMAND")
        test = choices.add_parser("test", help="Sends a test mail.", description="Sends a test mail.")
        test.add_argument("addresses", nargs="*", metavar="ADDRESS", help="default: every alert recipient")

    def handle(self, *args: Any, addresses: list[str], **options: Any) -> None:
        addresses = addresses or sorted(set(AlertRecipient.objects.values_list("address", flat=True)))
        if not addresses:
            raise Refused("There is no alert recipient. Add one in the admin, or give an address.")
        for address in addresses:
            try:
                alert_mail.send(address, "Test", "Alerts from Sluice reach this address.\n")
            except Refused as refusal:
                raise Refused(f"Nothing was sent to {address}. {refusal}") from None
            self.say(f"Sent to {address}.")
