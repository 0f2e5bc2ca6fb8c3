"""Files of an earlier format. A reader sees them through views; only a writer converts them."""

import sqlite3
from collections.abc import Mapping

import msgspec

Tables = Mapping[str, str]  # each table's name, and its columns as CREATE TABLE takes them
# For each table that has changed: its rowid and its present columns, selected from the old one.
Selections = Mapping[str, str]


def view_as_current(connection: sqlite3.Connection, tables: Tables, changed: Selections) -> None:
    """Temporary names hide the file's own, and belong to this connection alone."""
    connection.create_function("named", -1, _named)
    for name in _missing(connection, tables):
        connection.execute(f"CREATE TEMP TABLE {name} ({tables[name]})")
    for name, selection in changed.items():
        connection.execute(f"CREATE TEMP VIEW {name} AS SELECT {selection} FROM main.{name}")


def convert(connection: sqlite3.Connection, tables: Tables, changed: Selections) -> None:
    """Call it inside a transaction, so that the file is converted whole or not at all."""
    connection.create_function("named", -1, _named)
    for name in _missing(connection, tables):
        connection.execute(f"CREATE TABLE {name} ({tables[name]})")
    for name, selection in changed.items():
        connection.execute(f"ALTER TABLE {name} RENAME TO old")
        connection.execute(f"CREATE TABLE {name} ({tables[name]})")
        columns = ", ".join(row[1] for row in connection.execute(f"PRAGMA table_info({name})"))
        connection.execute(
            f"INSERT INTO {name} SELECT {columns} FROM (SELECT {selection} FROM old ORDER BY 1)"
        )
        connection.execute("DROP TABLE old")


def _missing(connection: sqlite3.Connection, tables: Tables) -> set[str]:
    return tables.keys() - {
        name for (name,) in connection.execute("SELECT name FROM sqlite_master")
    }


def _named(*names_and_values: object) -> str:
    """SQLite's json_object, less the nulls, and with every digit of a number."""
    pairs = zip(names_and_values[::2], names_and_values[1::2], strict=True)
    return msgspec.json.encode({name: value for name, value in pairs if value is not None}).decode()
