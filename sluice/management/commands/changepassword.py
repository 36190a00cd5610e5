import getpass
from typing import Any

from django.contrib.auth.management.commands import changepassword
from django.contrib.auth.models import User

from engine.access import changes
from engine.terminal import actor


class Command(changepassword.Command):
    help = "Changes a user's password, and says so in the access log."

    def handle(self, *args: Any, **options: Any) -> str | None:
        said: str | None = super().handle(*args, **options)
        changes.log_password(User.objects.get(username=options["username"] or getpass.getuser()), actor())
        return said
