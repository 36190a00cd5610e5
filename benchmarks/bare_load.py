"""The yardstick: `iterparse` and `executemany`, with no checks, history, indexes or restarts."""

import sqlite3
import sys
from collections.abc import Iterator

from lxml import etree

FIELDS = (
    *("TaxId", "SubscriberId", "Relationship", "FirstName", "LastName", "BirthDate", "Gender", "Salary"),
    *("Street", "City", "State", "PostalCode", "PlanCode", "StartDate", "EndDate"),
)


def rows(path: str) -> Iterator[list[str | None]]:
    for _, record in etree.iterparse(path, tag="testRecord"):
        values = {field.tag: field.text for fields in record.iter("Fields") for field in fields}
        yield [values.get(name) for name in FIELDS]
        record.clear()
        while record.getprevious() is not None and (parent := record.getparent()) is not None:
            del parent[0]


def main(path: str, database: str) -> None:
    with sqlite3.connect(database) as connection:
        connection.execute(f"CREATE TABLE member ({', '.join(FIELDS)})")
        connection.executemany(f"INSERT INTO member VALUES ({', '.join('?' * len(FIELDS))})", rows(path))


if __name__ == "__main__":
    main(*sys.argv[1:])
