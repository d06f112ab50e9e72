"""Moving history to an archive, and reading it there."""

import contextlib
import subprocess
from pathlib import Path

from psycopg import sql

from harness import Api, environment
from harness.archive import Archive

from ..figures import at_least, under
from ..group import Shape
from ..ledger import now
from ..rig import Rig
from .dashboard import fill, finish_fill, milliseconds_for, requests_by_view
from .registry import scenario

_FIVE_TIMES_THE_REFERENCE = 4350
_SIZE = """
    SELECT sum(pg_total_relation_size(oid))::float8 FROM pg_class
     WHERE relnamespace = 'hookd_archive'::regnamespace AND relkind = 'r'"""
_COLUMNS = """
    SELECT column_name FROM information_schema.columns
     WHERE table_schema = 'hookd' AND table_name = %s ORDER BY ordinal_position"""
_FIVE_DAYS_EARLIER = sql.SQL("""
    (left(hookd.first_event_id(hookd.event_time(event_id) - interval '5 days')::text, 14)
     || right(event_id::text, 22))::uuid""")


def _open(rig: Rig) -> Archive:
    return rig.enter_context(contextlib.closing(Archive(rig.database, rig.cluster)))


def _move(rig: Rig, archive_url: str, before: str) -> float:
    """Gives the seconds that it took."""
    env = environment(database_url=rig.database.url, archive_url=archive_url)
    started = now()
    command = [rig.options.program, "archive", "--before", before]
    subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
    return now() - started


def _copy_to_an_old_day(rig: Rig) -> None:
    rig.database.sql("SELECT hookd.open_day(current_date - ago) FROM generate_series(5, 6) AS ago")
    for name in ("events", "closed_deliveries", "attempts"):
        columns = sql.SQL(", ").join(
            _FIVE_DAYS_EARLIER if column == "event_id" else sql.Identifier(column)
            for (column,) in rig.database.sql(_COLUMNS, [name])
        )
        copy = sql.SQL("INSERT INTO {0} SELECT {1} FROM {0} ORDER BY event_id")
        rig.database.sql(copy.format(sql.Identifier("hookd", name), columns))
    rig.database.sql("VACUUM ANALYZE")


def _views(api: Api) -> dict[str, list[str]]:
    [delivery] = api.get("/v1/deliveries", status="delivered", limit=1).expect(200)["data"]
    owners = ["", "tenant=t0", "tenant=t1", f"endpoint_id={delivery['endpoint_id']}"]
    return requests_by_view(api) | {
        "an archived delivery": [
            f"deliveries/{delivery['id']}",
            f"deliveries/{delivery['id']}/verdict",
            f"attempts?delivery_id={delivery['id']}",
            f"events/{delivery['event_id']}",
        ],
        "attempts": [
            f"attempts?{owner}{outcome}" for owner in owners for outcome in ("", "&outcome=failed")
        ],
    }


@scenario()
def archive_moving(rig: Rig) -> None:
    """200,000 deliveries of 1 KiB move as a whole day, and as many again row by row."""
    rig.start_hookd()
    archive, count = _open(rig), rig.scaled(200_000)
    group = rig.add_group(Shape(tenants=100))
    rig.publish(group, count)
    rig.wait(600, until=lambda: not rig.database.sql("SELECT 1 FROM hookd.queue LIMIT 1"))
    _copy_to_an_old_day(rig)
    _move(rig, archive.url, "30d")  # makes the schema
    rig.start_hook()

    target = at_least(_FIVE_TIMES_THE_REFERENCE)
    rate = count / _move(rig, archive.url, "3d")
    rig.report("deliveries a second: a whole day", rate, "/s", target)
    [(size,)] = archive.sql(_SIZE)
    rig.report("archived bytes for each", size / count, "B", under(1100))
    rig.report("deliveries a second: row by row", count / _move(rig, archive.url, "0s"), "/s")
    rig.report("events left", len(archive.events_left()), target=under(1))


@scenario()
def archive_dashboard(rig: Rig) -> None:
    """As `dashboard`, with all of its 10,000,000 attempts archived but those of dead letters.

    One event in a hundred is really moved, and the others are written as copies of those. For that,
    the archive is in the same database. The statistics, which never move, leave out the copies.
    """
    started, url = now(), rig.database.url
    stored = "failed OR n % 100 = 1 OR n = (SELECT max(n) FROM made)"
    daemon = fill(rig, stored)
    _move(rig, url, "30m")  # which passes over the backlog
    daemon.start(archive_url=url, archive_after="forever")
    rig.database.sql(Path(__file__).with_suffix(".sql").read_text().format(stored=stored))
    finish_fill(rig, daemon)
    rig.note("seconds to fill", round(now() - started))
    rig.note("archived attempts", rig.database.value("SELECT count(*) FROM hookd_archive.attempts"))
    size = rig.database.value("SELECT pg_database_size(current_database())")
    rig.note("GB", round(size / 1e9, 2))
    rig.start_hook()
    for view, paths in _views(daemon.api).items():
        slowest, path = max((milliseconds_for(daemon.api, path), path) for path in paths)
        rig.report(f"{view}: slowest of {len(paths)} requests", slowest, "ms", under(200))
        rig.note(f"{view}: slowest", path)
