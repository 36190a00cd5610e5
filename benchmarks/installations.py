"""A throw-away Sluice on SQLite or on PostgreSQL, for the benchmarks that compare the two."""

import os
import shutil
import sqlite3
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg

from benchmarks.measuring import Cost, measure, migrate
from benchmarks.node_processes import NodeProcess
from benchmarks.postgres import Server


class Installation(ABC):
    name: str

    def __init__(self, folder: Path, database_url: str) -> None:
        self.folder, self.home = folder, folder / "home"
        self._environment = {"SLUICE_HOME": str(self.home), "DATABASE_URL": database_url}

    @abstractmethod
    def empty(self) -> None:
        """Go back to what `sluice migrate` made."""

    @abstractmethod
    def size(self) -> int:
        """The database's bytes."""

    def server_cpu(self) -> float:
        return 0

    def sluice(self, *arguments: str | Path) -> tuple[Cost, bytes]:
        """The CPU time includes the database server's."""
        before = self.server_cpu()
        cost, out = measure([sys.executable, "-m", "sluice", *arguments], self._environment)
        return cost._replace(cpu=cost.cpu + self.server_cpu() - before), out

    @contextmanager
    def node(self, workers: int) -> Iterator[NodeProcess]:
        node = NodeProcess(self.home.name, workers, os.environ | self._environment, self.folder)
        try:
            node.wait_until_up()
            yield node
        finally:
            node.end()


class OnSQLite(Installation):
    name = "SQLite"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "")

    def empty(self) -> None:
        shutil.rmtree(self.home, ignore_errors=True)
        migrate(self.home)

    def size(self) -> int:
        """Without the free pages, which the next work takes up again."""
        with closing(sqlite3.connect(self.home / "sluice.sqlite3")) as database:
            pages = "pragma_page_count, pragma_freelist_count, pragma_page_size"
            [(used,)] = database.execute(f"SELECT (page_count - freelist_count) * page_size FROM {pages}")
        return int(used)


class OnPostgreSQL(Installation):
    """It starts without statistics, and gets them only when autovacuum comes by."""

    name = "new PostgreSQL"

    def __init__(self, folder: Path, server: Server) -> None:
        super().__init__(folder, server.url("measured"))
        self._server = server

    def empty(self) -> None:
        self._server.create("measured", like="migrated")

    def size(self) -> int:
        """After a plain VACUUM, as autovacuum would soon do. That gives dead rows' space to the next work."""
        with psycopg.connect(self._server.url("measured"), autocommit=True) as connection:
            connection.execute("VACUUM")
            [(size,)] = connection.execute("SELECT pg_database_size(current_database())")
        return int(size)

    def server_cpu(self) -> float:
        return self._server.cpu_seconds()


class OnAnalyzedPostgreSQL(OnPostgreSQL):
    """The statistics are from just before each command. As on any morning, they know nothing of the day's work."""

    name = "analyzed PostgreSQL"

    def sluice(self, *arguments: str | Path) -> tuple[Cost, bytes]:
        with psycopg.connect(self._server.url("measured"), autocommit=True) as connection:
            connection.execute("ANALYZE")
        return super().sluice(*arguments)


def on_each(folder: Path, server: Server) -> tuple[OnSQLite, OnPostgreSQL, OnAnalyzedPostgreSQL]:
    """Use one at a time, and empty it first: they share their folder, and the last two their database."""
    environment = {"SLUICE_HOME": str(folder / "home"), "DATABASE_URL": server.create("migrated")}
    measure([sys.executable, "-m", "sluice", "migrate"], environment)
    return OnSQLite(folder), OnPostgreSQL(folder, server), OnAnalyzedPostgreSQL(folder, server)
