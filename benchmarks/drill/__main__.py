"""The fault drill. Exits with 1 unless three nodes under faults end with the outcomes of undisturbed work."""

import argparse
import os
import secrets
import sys
import tempfile
from pathlib import Path

import django

from benchmarks.postgres import postgres
from enrichment.stand_in import CLIENT_ID, CLIENT_SECRET, StandIn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10_000), help="of the faults' kinds and spacing")
    parser.add_argument("--without", choices=["token", "guards"], help="take this check out, so that the drill fails")
    arguments = parser.parse_args()
    print(f"Seed {arguments.seed}.")
    with tempfile.TemporaryDirectory() as folder, postgres() as server, StandIn() as reltio:
        real = ("DEDUPE_BROKER_URL", "EMAIL_URL", "SLUICE_DROP_ROOT")
        os.environ |= dict.fromkeys(real, "") | {"RELTIO_CLIENT_ID": CLIENT_ID, "RELTIO_CLIENT_SECRET": CLIENT_SECRET}
        os.environ |= {"DATABASE_URL": server.url("drill"), "SECRET_KEY": secrets.token_hex(32), "SLUICE_HOME": folder}
        os.environ["DJANGO_SETTINGS_MODULE"] = "sluice.settings"
        django.setup()
        from benchmarks.drill import playing, sabotage  # These need Django.

        if arguments.without:
            try:
                sabotage.finish_without(arguments.without)
            except sabotage.CheckNotFound as error:
                parser.error(str(error))
        differing = playing.drill(server, reltio, Path(folder), arguments.seed, arguments.faults, arguments.without)
    verdict = f"The drill FAILED on: {', '.join(differing)}." if differing else "The drill passed."
    if arguments.without:
        verdict += f' The check "{arguments.without}" was out, so {"it had to" if differing else "it is TOO WEAK"}.'
    print(verdict)
    sys.exit(bool(differing))


main()
