"""Fills the neighbour's queue and history by SQL, far sooner than traffic would."""

from ...group import Group
from ...rig import Rig
from .neighbour import STAMPED, encode

_FILL_QUEUE = """
    WITH made AS (
        SELECT hookd.new_event_id() AS event_id FROM generate_series(1, %(count)s)
    ), stored AS (
        INSERT INTO hookd.events (event_id, occurred_at, kept, tenant, type, data)
        SELECT event_id, now(), NOT event_id <@ (SELECT ids FROM hookd.partitioned), %(tenant)s,
               'order.paid', '{}' FROM made
    )
    INSERT INTO hookd.queue (event_id, endpoint_id, due_at, window_start, size, tenant, type,
                             unresolved, attempt_count)
    SELECT event_id, e.id, CASE WHEN NOT %(unresolved)s THEN clock_timestamp() END, now(), 2,
           e.tenant, 'order.paid', %(unresolved)s, %(unresolved)s::integer
      FROM made, hookd.endpoints e WHERE e.tenant = %(tenant)s"""

_FILL_RETRIES = """
    WITH made AS (
        SELECT hookd.new_event_id() AS event_id FROM generate_series(1, %(count)s)
    ), stored AS (
        INSERT INTO hookd.events (event_id, occurred_at, kept, tenant, type, data)
        SELECT event_id, now(), NOT event_id <@ (SELECT ids FROM hookd.partitioned), %(tenant)s,
               'order.paid', %(data)s FROM made
    ), replayed AS (
        INSERT INTO hookd.replayed_deliveries
               (replay_id, event_id, endpoint_id, old_time, old_status, old_reason)
        SELECT r.id, event_id, r.endpoint_id, now(), 'dead', 'exhausted'
          FROM made, hookd.replays r WHERE r.tenant = %(tenant)s
    ), counted AS (
        UPDATE hookd.replays SET total = %(count)s, queued = %(count)s WHERE tenant = %(tenant)s
    )
    INSERT INTO hookd.queue (event_id, endpoint_id, due_at, window_start, size, tenant, type,
                             attempt_count, replay_ids)
    SELECT event_id, e.id, clock_timestamp() + '2 hours', now(), length(%(data)s), e.tenant,
           'order.paid', 1, (SELECT array_agg(id) FROM hookd.replays WHERE tenant = %(tenant)s)
      FROM made, hookd.endpoints e WHERE e.tenant = %(tenant)s"""

_FILL_HISTORY = """
    WITH made AS (
        SELECT hookd.new_event_id() AS event_id FROM generate_series(1, %(count)s)
    ), stored AS (
        INSERT INTO hookd.events (event_id, occurred_at, kept, tenant, type, idempotency_key, data)
        SELECT event_id, now(), NOT event_id <@ (SELECT ids FROM hookd.partitioned), %(tenant)s,
               'order.paid', event_id, %(data)s FROM made
        RETURNING event_id, kept, tenant, type
    ), keyed AS (
        INSERT INTO hookd.idempotency_keys SELECT event_id, tenant, event_id, '' FROM stored
    ), closed AS (
        INSERT INTO hookd.closed_deliveries
               (event_id, endpoint_id, closed_at, attempt_count, kept, tenant, type, status)
        SELECT event_id, e.id, now(), 1, kept, tenant, type, 'delivered'
          FROM stored JOIN hookd.endpoints e USING (tenant)
        RETURNING *
    )
    INSERT INTO hookd.attempts (event_id, endpoint_id, started_at, number, revision, kept,
                                response_truncated, tenant, trigger, guarantee, outcome)
    SELECT event_id, endpoint_id, now(), 1, 1, kept, false, tenant, 'scheduled', 'at_least_once',
           'succeeded' FROM closed"""


def fill_queue(rig: Rig, neighbour: Group, count: int, *, unresolved: bool = False) -> None:
    arguments = {"tenant": neighbour.tenant(0), "count": count, "unresolved": unresolved}
    rig.database.sql(_FILL_QUEUE, arguments)


def fill_retries(rig: Rig, neighbour: Group) -> int:
    """Gives the neighbour a million retries, which belong to its replay if it has one."""
    count = rig.scaled(1_000_000)
    given = {"count": count, "tenant": neighbour.tenant(0), "data": encode(STAMPED)}
    rig.database.sql(_FILL_RETRIES, given)
    return count


def fill_history(rig: Rig, neighbour: Group) -> int:
    """Gives the neighbour 300,000 events of 1 KiB, each with a key, and delivered."""
    count = rig.scaled(300_000)
    data = encode(STAMPED | {"padding": "x" * 1000})
    rig.database.sql(_FILL_HISTORY, {"count": count, "tenant": neighbour.tenant(0), "data": data})
    return count
