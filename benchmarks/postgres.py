"""A throw-away PostgreSQL server on loopback. As a command, it runs another with SLUICE_TEST_DATABASE_URL naming it."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
import psycopg


class Server:
    def __init__(self, folder: Path, durable: bool) -> None:
        self._folder, self._password, self._programs = folder, secrets.token_hex(16), programs()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._options = (
            f"-p {self._port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync={durable}"
        )
        self._owner: dict[str, Any] = {}
        (folder / "password").write_text(self._password)
        if os.getuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self._owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        access = "--username", "sluice", "--pwfile", "password", "--auth", "scram-sha-256"
        self._call("initdb", *access, "--encoding", "UTF8", "--no-locale", "--no-sync")

    def _call(self, program: str, *arguments: str) -> None:
        command = [str(self._programs / program), "--pgdata", str(self._folder / "data"), *arguments]
        subprocess.run(command, cwd=self._folder, check=True, stdout=subprocess.DEVNULL, **self._owner)

    def start(self) -> None:
        self._call("pg_ctl", "start", "--wait", "--log", "log", "--options", self._options)

    def stop(self, mode: str = "immediate") -> None:
        self._call("pg_ctl", "stop", "--mode", mode)

    def url(self, database: str) -> str:
        return f"postgres://sluice:{self._password}@127.0.0.1:{self._port}/{database}"

    def create(self, database: str, like: str = "template1") -> str:
        """In place of any with that name."""
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"DROP DATABASE IF EXISTS {database} WITH (FORCE)")
            connection.execute(f"CREATE DATABASE {database} TEMPLATE {like}")
        return self.url(database)

    def cpu_seconds(self) -> float:
        """Of all its processes, living and ended."""
        main = psutil.Process(int((self._folder / "data" / "postmaster.pid").read_text().split()[0]))
        total = 0.0
        for process in [main, *main.children()]:
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
        return total


def programs() -> Path:
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    if found := debian[-1] if debian else shutil.which("initdb"):
        return Path(found).parent
    raise SystemExit("PostgreSQL's server is not installed. On Debian: sudo apt-get install postgresql")


@contextmanager
def postgres(*, durable: bool = False) -> Iterator[Server]:
    """Unless it is durable it does not wait for the disk, which only a crash of the machine would show."""
    with tempfile.TemporaryDirectory(prefix="sluice-postgres.", dir="/tmp") as folder:
        server = Server(Path(folder), durable)
        server.start()
        try:
            yield server
        finally:
            with suppress(subprocess.CalledProcessError):
                server.stop()


if __name__ == "__main__":
    with postgres() as own:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"SLUICE_TEST_DATABASE_URL": own.url("postgres")}))
