"""A large history, made quickly: real deliveries, copied inside the database under new ids."""

import math

from psycopg import sql

from .group import Shape
from .rig import Rig

_ORIGINALS = 1000
_TABLES = ("events", "closed_deliveries", "attempts")

# A copy's id starts like its original's, so it lands in the partition that the run writes to.
_CHANGED = {
    "event_id": sql.SQL("(left(event_id::text, 24) || lpad(to_hex(copy), 12, '0'))::uuid"),
    "started_at": sql.SQL("started_at - copy * interval '1 microsecond'"),
}
_COLUMNS = """
    SELECT column_name FROM information_schema.columns
     WHERE table_schema = 'hookd' AND table_name = %s ORDER BY ordinal_position"""
_COPY = sql.SQL("""
    INSERT INTO {table}
    SELECT {columns}
      FROM (SELECT *, generate_series(1, {copies}) AS copy
              FROM (SELECT * FROM {table} ORDER BY event_id) originals) copies""")


def fill_history(rig: Rig, rows: int) -> int:
    """Gives the number of rows that events, deliveries and attempts then have together."""
    group = rig.add_group(Shape(tenants=100))
    rig.publish(group, _ORIGINALS)
    if not rig.wait(60, until=lambda: _count(rig) >= _ORIGINALS * len(_TABLES)):
        raise RuntimeError("the deliveries that were to be copied did not finish")

    copies = sql.Literal(math.ceil(rows / _ORIGINALS / len(_TABLES)))
    for name in _TABLES:
        table = sql.Identifier("hookd", name)
        columns = sql.SQL(", ").join(
            _CHANGED.get(column, sql.Identifier(column))
            for (column,) in rig.database.sql(_COLUMNS, [name])
        )
        rig.database.sql(_COPY.format(table=table, columns=columns, copies=copies))
        rig.database.sql(sql.SQL("VACUUM ANALYZE {}").format(table))
    return _count(rig)


def _count(rig: Rig) -> int:
    query = sql.SQL("SELECT count(*) FROM {}")
    return sum(rig.database.value(query.format(sql.Identifier("hookd", name))) for name in _TABLES)
