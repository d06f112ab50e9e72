"""How quickly the dashboard's views get their data, from a large database."""

import statistics
from pathlib import Path

from harness import Api, Daemon, time_from_now

from ..figures import under
from ..ledger import now
from ..rig import Rig
from .registry import scenario

_REPEATS = 5
_BUSY, _PAUSED, _QUIET = (f"ep_{number:016x}" for number in (1, 3, 103))
_UNFINISHED_ROLLUPS = """
    SELECT EXISTS (SELECT FROM hookd.tallies WHERE at < now() - interval '1 hour')"""
_UNMERGED_ROLLUPS = """
    SELECT EXISTS (SELECT FROM hookd.rollups JOIN hookd.rollup_steps USING (step)
                    WHERE start < now() - kept::interval - 2 * width)"""
_PAUSED_ENDPOINTS = """
    INSERT INTO hookd.endpoints (id, tenant, status, url, format, signature, send_fingerprint,
                                 auto_replay, disable_on_410)
    SELECT n, 't' || n / 1000, 'paused', 'http://127.0.0.1:9/', 'envelope', 'standard',
           false, false, false
      FROM generate_series(1, %s::integer) AS n"""
_FALL_BEHIND = """
    WITH tallied AS (
        INSERT INTO hookd.tallies (measure, amount, endpoint_ids)
        SELECT 'routed', %(each)s, array_agg(id) FROM hookd.endpoints WHERE id <= %(behind)s
    )
    INSERT INTO hookd.queue (event_id, endpoint_id, due_at, window_start, size, tenant, type)
    SELECT hookd.new_event_id(), id, now() - random() * interval '1 hour', now(), 2, tenant,
           'order.paid'
      FROM hookd.endpoints, generate_series(1, %(each)s::integer) WHERE id <= %(behind)s"""
_UNFINISHED_LAGS = """
    SELECT EXISTS (SELECT FROM hookd.tallies)
        OR %s > 3000 AND NOT EXISTS (SELECT FROM hookd.lags)"""


def fill(rig: Rig, stored: str = "true") -> Daemon:
    """Gives a daemon that is stopped. `stored` is the condition for an event to be stored."""
    daemon = rig.start_hookd()
    daemon.stop()
    sizes = {"endpoints": 100_000, "attempts": 10_000_000, "backlog": 1_000_000}
    script = Path(__file__).with_suffix(".sql").read_text()
    scaled = {name: rig.scaled(size) for name, size in sizes.items()}
    rig.database.sql(script.format(stored=stored, **scaled))
    rig.database.sql("ANALYZE")
    return daemon


def finish_fill(rig: Rig, daemon: Daemon) -> None:
    """Waits for the running daemon to make the roll-ups."""
    rig.database.sql("DROP TABLE made CASCADE")
    for unfinished in (_UNFINISHED_ROLLUPS, _UNMERGED_ROLLUPS):
        while rig.database.value(unfinished):
            rig.wait(2)
        daemon.restart()  # merging is among the first things that it does
    rig.database.sql("VACUUM ANALYZE")


def _combinations(route: str, *choices: list[str]) -> list[str]:
    """The route with each choice of filters, in which any may be left out."""
    queries = [""]
    for filters in choices:
        queries += [f"{query}&{each}" for query in queries for each in filters]
    return [f"{route}?{query[1:]}" for query in queries]


_BY_LAG = [
    f"{path}&order=lag".replace("?&", "?")
    for path in _combinations("endpoints", ["tenant=t0"], ["status=paused", "limit=500"])
]


def _days_ago(days: float) -> str:
    return time_from_now(-days * 86400).replace("+00:00", "Z")


def _pages(route: str, include: str, *choices: list[str]) -> list[str]:
    """The same combinations, as a list of the dashboard asks for them."""
    asked = f"limit=25&include={include}" if include else "limit=25"
    return [f"{path}&{asked}".replace("?&", "?") for path in _combinations(route, *choices)]


def requests_by_view(api: Api) -> dict[str, list[str]]:
    [delivery] = api.get("/v1/deliveries", status="dead", limit=1).expect(200)["data"]
    week_ago = _days_ago(7)
    ranges = ["step=minute", "step=day", f"step=hour&since={week_ago}"]
    tenants = ["tenant=t0", "tenant=t1"]
    owners = [*tenants, *(f"endpoint_id={each}" for each in (_BUSY, _PAUSED, _QUIET))]
    types = ["type=common.type1", "type=rare.type", "type=backlog.type", "type=unknown"]
    statuses = ["pending", "delivered", "needs_reconciliation", "dead", "cancelled"]
    patterns = [f"type_pattern={name}.*" for name in ("common", "rare", "backlog", "unknown")]
    [attempt] = api.attempts(delivery_id=delivery["id"])
    [replay] = api.get("/v1/replays", limit=1).expect(200)["data"]
    an_hour = f"since={_days_ago(7)}&until={_days_ago(6.96)}"
    states = ["status=active&health=unhealthy", "status=paused", "status=disabled"]
    return {
        "overview": [
            *_combinations("stats", tenants, ranges),
            *_combinations("gaps", tenants, [f"since={week_ago}&limit=100"]),
        ],
        "endpoints": [*_combinations("endpoints", tenants, states), "tenants?limit=500"],
        "endpoints by lag": _BY_LAG,
        "an endpoint": [
            path
            for each in (_BUSY, _PAUSED, _QUIET)
            for path in [f"endpoints/{each}", *_combinations(f"endpoints/{each}/stats", ranges)]
        ],
        "events": _pages("events", "deliveries", tenants, types + patterns, [f"until={week_ago}"]),
        "search": _pages(
            "events", "deliveries", tenants, ["reference=reference9", "idempotency_key=key9"]
        ),
        "deliveries and review": _pages(
            "deliveries", "event", owners, types + patterns, [f"status={s}" for s in statuses]
        ),
        "a chart's step": [
            *_pages("deliveries", "event", owners, [an_hour]),
            *_pages("attempts", "event", owners, [an_hour], ["outcome=failed"]),
        ],
        "dead letters": _pages(
            "dead-letters", "event", owners, types + patterns, ["reason=expired"]
        ),
        "selecting all": ["dead-letters?limit=500", "dead-letters?limit=500&tenant=t1"],
        "tenants": [
            *_pages("tenants", "summary"),
            "tenants/t0",
            "tenants/t0/limits",
        ],
        "keys and links": _pages("keys", "", tenants, ["role=portal"]),
        "audit trail": _pages(
            "audit", "", tenants, [f"object={_BUSY}", "key_id=key_0000000000000001"], [an_hour]
        ),
        "replays and drills": [
            *_pages("replays", "", owners, ["dry_run=false"], ["status=running"]),
            *_pages("purges", "", owners, ["dry_run=false"]),
            *_pages("drills", "", owners),
            *_pages("gaps", "", owners),
            f"replays/{replay['id']}",
        ],
        "a delivery": [
            f"deliveries/{delivery['id']}",
            f"deliveries/{delivery['id']}/verdict",
            f"attempts?delivery_id={delivery['id']}",
            f"deliveries?event_id={delivery['event_id']}",
            f"attempts/{attempt['id']}",
            f"events/{delivery['event_id']}",
            f"events/{delivery['event_id']}/unmatched?limit=10",
        ],
    }


def milliseconds_for(api: Api, path: str) -> float:
    times = []
    for _ in range(_REPEATS):
        started = now()
        api.get(f"/v1/{path}").expect(200)
        times.append(1000 * (now() - started))
    return statistics.median(times)


@scenario()
def dashboard(rig: Rig) -> None:
    """10,000,000 attempts over 30 days, 100,000 endpoints, and a backlog of 1,000,000."""
    daemon = fill(rig).start()
    finish_fill(rig, daemon)
    api = daemon.api
    rig.start_hook()
    for view, paths in requests_by_view(api).items():
        slowest, path = max((milliseconds_for(api, path), path) for path in paths)
        rig.report(f"{view}: slowest of {len(paths)} requests", slowest, "ms", under(200))
        rig.note(f"{view}: slowest", path)


@scenario()
def lag(rig: Rig) -> None:
    """100,000 paused endpoints are ordered by lag, as more and more of them fall behind."""
    daemon = rig.start_hookd()
    count = rig.scaled(100_000)
    rig.database.sql(_PAUSED_ENDPOINTS, [count])
    rig.start_hook()
    for behind, each in [(count // 1000, 2000), (count * 3 // 100, 2), (count, 2)]:
        daemon.stop()
        rig.database.sql(_FALL_BEHIND, {"behind": behind, "each": each})
        rig.database.sql("VACUUM ANALYZE")
        daemon.start()
        while rig.database.value(_UNFINISHED_LAGS, [behind]):
            rig.wait(1)
        cursor = daemon.api.get("/v1/endpoints", order="lag", limit=1).expect(200)["next_cursor"]
        paths = [*_BY_LAG, *([f"endpoints?order=lag&cursor={cursor}"] if cursor else [])]
        slowest, path = max((milliseconds_for(daemon.api, path), path) for path in paths)
        rig.report(f"{behind:,} behind: slowest request", slowest, "ms", under(200))
        rig.note(f"{behind:,} behind: slowest", path)
