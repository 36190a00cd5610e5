"""Copies the fields and entities that are new in a profile's definition into the profile."""

from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User

from engine.commands import SluiceCommand
from engine.errors import Refused
from engine.terminal import add_json
from intake.management.profile_arguments import add_profile, named_profile
from intake.services.definitions.merges import merge_profile


def add_arguments(parser: ArgumentParser) -> None:
    add_profile(parser)
    parser.add_argument("--user", required=True, metavar="USERNAME", help="a user who may merge the profile")
    add_json(parser)


def run(command: SluiceCommand, options: dict[str, Any]) -> None:
    profile = named_profile(options)
    user = User.objects.filter(username=options["user"]).first()
    if user is None:
        raise Refused(f'There is no user "{options["user"]}". Name one who has the permission to merge {profile}.')
    merge = merge_profile(profile, user)
    added, by_hand = (merge.added, merge.by_hand) if merge else ([], [])
    if options["json"]:
        command.print_json({"added": added} | ({"by_hand": by_hand} if merge else {}))
    else:
        for path in added:
            command.stdout.write(f"Added {path}")
        for difference in by_hand:
            command.stdout.write(f"To apply by hand: {difference['path']}. {difference['detail']}")
    if merge:
        command.say(f"Merged version {merge.source.number} of {profile.definition} into {profile}.")
    else:
        command.say(f"Nothing to merge: {profile} is up to date with {profile.definition}.")
