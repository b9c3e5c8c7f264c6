"""SQLAlchemy engines, set up so that a transaction means the same on SQLite and on PostgreSQL."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import sqlalchemy as sa

from vitrine.database.state_folder import STATE_FOLDER, keep_out_of_git
from vitrine.runtime.errors import UserError

POOL_SIZE = 12
LOCK_SECONDS = 60  # how long a SQLite writer waits for another

# The URL may override each of these.
_POSTGRESQL_DEFAULTS = {
    "application_name": "vitrine",
    "client_encoding": "utf8",
    "target_session_attrs": "primary",  # a standby lags, so it would show what has been withdrawn
    # A server that vanishes without closing its sockets is noticed in seconds.
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "20000",
}


def create_engine(text: str) -> sa.Engine:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        url = url.set(drivername="postgresql+psycopg", query={**_POSTGRESQL_DEFAULTS, **url.query})
        with suppress(sa.exc.ArgumentError):  # such as a port that is no number
            return sa.create_engine(
                url,
                pool_size=POOL_SIZE,
                max_overflow=0,
                pool_pre_ping=True,
                hide_parameters=True,
                isolation_level="READ COMMITTED",
            )
    if url.drivername == "sqlite" and url.database and url.database != ":memory:":
        return _sqlite_engine(url, Path(url.database))
    raise UserError("`database` must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME.")


def _sqlite_engine(url: sa.URL, path: Path) -> sa.Engine:
    engine = sa.create_engine(url, pool_size=POOL_SIZE, hide_parameters=True, creator=lambda: _open_sqlite(path))

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        # A writer locks at once: one that read first could not wait for the lock, and would fail.
        if statement := connection.get_execution_options().get("sqlite_begin", "BEGIN IMMEDIATE"):
            connection.exec_driver_sql(statement)

    return engine


def _open_sqlite(path: Path) -> sqlite3.Connection:
    try:
        if not path.exists():
            _create_sqlite(path)
    except OSError as error:
        raise sqlite3.OperationalError(f"cannot create {path}: {error.strerror}") from error
    connection = sqlite3.connect(path, timeout=LOCK_SECONDS, isolation_level=None, check_same_thread=False)
    connection.execute("PRAGMA journal_mode = WAL")  # readers and the writer never wait for each other
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA temp.page_size = 65536")  # an import stages a whole file there
    return connection


def _create_sqlite(path: Path) -> None:
    """The file appears already in WAL mode, since processes that race to switch it fail and do not wait.

    Only its owner may read it: it holds signing keys and unpublished content.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.parent.name == STATE_FOLDER:
        keep_out_of_git(path.parent)
    with NamedTemporaryFile(dir=path.parent, prefix=path.name) as draft:
        with closing(sqlite3.connect(draft.name)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
        with suppress(FileExistsError):
            path.hardlink_to(draft.name)


def snapshot_options(engine: sa.Engine) -> dict[str, Any]:
    """Execution options under which all the statements of a transaction see one state, and block no writer."""
    if engine.dialect.name == "sqlite":
        return {"sqlite_begin": "BEGIN DEFERRED"}
    return {"isolation_level": "REPEATABLE READ", "postgresql_readonly": True}


def statement_options(engine: sa.Engine) -> dict[str, Any]:
    """Execution options for no transaction at all. On SQLite, AUTOCOMMIT would discard every prepared statement."""
    return {"sqlite_begin": None} if engine.dialect.name == "sqlite" else {"isolation_level": "AUTOCOMMIT"}
