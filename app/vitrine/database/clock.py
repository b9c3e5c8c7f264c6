"""The one clock that all replicas share."""

import time

import sqlalchemy as sa


def database_time(connection: sa.Connection) -> float:
    """Seconds since the epoch. Replicas' own clocks may disagree, but those that share SQLite share a machine."""
    if connection.dialect.name == "sqlite":
        return time.time()
    return float(connection.execute(sa.select(sa.extract("epoch", sa.func.clock_timestamp()))).scalar_one())
