"""Real SQLite, DuckDB and PostgreSQL, each of which loads a frame as a table and runs a query on it.

A test takes the fixture `databases`, and calls ``databases[dialect].run(query, frame, table)``.
"""

import os
import pwd
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import pandas as pd
import psycopg

DIALECTS = ("sqlite", "duckdb", "postgres")
_TYPES = {
    "boolean": "BOOLEAN",
    "integer": "BIGINT",
    "floating": "DOUBLE PRECISION",
    "mixed-integer-float": "DOUBLE PRECISION",
    "date": "DATE",
    "datetime": "TIMESTAMP",
    "datetime64": "TIMESTAMP",
    "timedelta": "INTERVAL",
    "timedelta64": "INTERVAL",
}


class Database:
    """A connection to one engine."""

    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def run(self, query, frame, table="data"):
        """The result of a query, once the frame is the table of that name."""
        self.load(frame, table)
        return self.query(query)

    def load(self, frame, table="data"):
        """Make a table of the frame, with NULL for gaps. SQLite gets dates as ISO text, and durations as days."""
        name, types = quoted(table), [_type(frame[column]) for column in frame]
        columns = ", ".join(f"{quoted(column)} {kind}" for column, kind in zip(frame, types, strict=True))
        self.connection.execute(f"DROP TABLE IF EXISTS {name}")
        self.connection.execute(f"CREATE TABLE {name} ({columns})")
        cells = [[self._cell(value) for value in frame[column].tolist()] for column in frame]
        if self.dialect == "sqlite":
            marks = ", ".join("?" * len(cells))
            self.connection.executemany(f"INSERT INTO {name} VALUES ({marks})", zip(*cells, strict=True))
        elif self.dialect == "duckdb":
            lists = ", ".join(f"UNNEST(CAST(? AS {kind}[]))" for kind in types)
            self.connection.execute(f"INSERT INTO {name} SELECT {lists}", cells)
        else:
            with self.connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
                for row in zip(*cells, strict=True):
                    copy.write_row(row)

    def query(self, query):
        """The result as a frame, with NaN for NULL in a column of numbers or of NULL alone."""
        cursor = self.connection.execute(query)
        rows = cursor.fetchall()
        assert not any(cell != cell for row in rows for cell in row), "NaN in place of NULL"
        result = pd.DataFrame(rows, columns=[column[0] for column in cursor.description])
        return result.astype({name: float for name in result if result[name].isna().all()})

    def _cell(self, value):
        if pd.isna(value):
            return None
        if self.dialect == "sqlite":
            if hasattr(value, "total_seconds"):
                return value / pd.Timedelta(days=1)
            return str(value) if hasattr(value, "isoformat") else value
        if isinstance(value, pd.Timestamp):
            return value.isoformat()
        return value.to_pytimedelta() if isinstance(value, pd.Timedelta) else value


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _type(column):
    values = column.dropna()
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(values.cat.categories.dtype)
    if len(values) and getattr(values.iloc[0], "tzinfo", None):
        return "TIMESTAMPTZ"
    return _TYPES.get(pd.api.types.infer_dtype(values), "TEXT")


@contextmanager
def opened():
    """The three databases by dialect."""
    with (
        closing(sqlite3.connect(":memory:")) as lite,
        duckdb.connect(config={"threads": 1}) as duck,
        _postgres_server() as folder,
        psycopg.connect(host=folder, port=5432, user="tests", dbname="postgres", autocommit=True) as postgres,
    ):
        yield {name: Database(name, link) for name, link in zip(DIALECTS, (lite, duck, postgres), strict=True)}


@contextmanager
def _postgres_server():
    """The folder of a new server, which listens only on a socket there. Each process of a test run has its own."""
    with tempfile.TemporaryDirectory(prefix="pg", dir="/tmp") as folder:  # the path of a socket must be short
        account = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        programs, log = _postgres_programs(), Path(folder, "log")
        create = [programs / "initdb", "data", "--username=tests", "--auth=trust", "-EUTF8", "--locale=C", "--no-sync"]
        serve = [programs / "postgres", "-Ddata", "-k", folder, "--port=5432", "--listen_addresses=", "--fsync=off"]
        ask = [programs / "pg_isready", "--quiet", "--host", folder, "--port=5432", "--username=tests"]
        with log.open("w") as file:
            options = {"cwd": folder, "stdout": file, "stderr": file, **account}
            assert subprocess.run(create, **options).returncode == 0, log.read_text()
            # pg_ctl would detach the server, which would then outlive a test run that is killed.
            with subprocess.Popen([*serve, "--jit=off"], **options) as server:
                try:
                    while subprocess.run(ask).returncode:
                        assert server.poll() is None, log.read_text()
                        time.sleep(0.05)
                    yield folder
                finally:
                    server.send_signal(signal.SIGQUIT)


def _postgres_programs():
    folders = [*os.get_exec_path(), *Path("/usr/lib/postgresql").glob("*/bin"), Path(sys.prefix, "tools", "bin")]
    initdb = shutil.which("initdb", path=os.pathsep.join(map(str, folders)))
    assert initdb, "PostgreSQL is not installed. `make test` fetches it."
    return Path(initdb).resolve().parent
