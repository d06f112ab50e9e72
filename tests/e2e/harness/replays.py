"""Starting and following replays and purges, and making what they select."""

from .waiting import wait_until


def path_of(job):
    return f"/v1/{'replays' if job['id'].startswith('rpl_') else 'purges'}/{job['id']}"


def read(api, job):
    return api.get(path_of(job)).expect(200)


def wait_for_end(api, job):
    return wait_until(lambda: (found := read(api, job))["status"] != "running" and found)


def start(api, endpoint=None, kind="replays", **fields):
    scope = {"endpoint_id": endpoint["id"]} if endpoint else {"tenant": api.tenant}
    return api.post(f"/v1/{kind}", scope | fields).expect(202)


def run(api, endpoint=None, kind="replays", **fields):
    """Gives total, queued and skipped."""
    job = wait_for_end(api, start(api, endpoint, kind, **fields))
    assert job["status"] == "done"
    return job["total"], job["queued"], job["skipped"]


def make_dead(api, endpoint, count, **fields):
    api.change_endpoint(endpoint, status="paused")
    events = api.publish_many(count, **fields)
    api.change_endpoint(endpoint, status="disabled")
    wait_until(lambda: not api.deliveries(endpoint_id=endpoint["id"], status="pending"))
    api.change_endpoint(endpoint, status="active")
    return events


def make_missed(api, endpoint, count, **fields):
    api.change_endpoint(endpoint, status="disabled")
    events = api.publish_many(count, **fields)
    api.change_endpoint(endpoint, status="active")
    return events


def number_of(thing):
    """The id of an endpoint or a replay as the database has it."""
    return int(thing["id"].split("_")[1], 16)


def fill_queue(database, endpoint, count, due="1 hour", unresolved=False):
    """Adds deliveries that have had one attempt, and are `due` after so long, or never."""
    database.sql(
        """WITH made AS (
               SELECT hookd.new_event_id() AS event_id FROM generate_series(1, %(count)s)
           ), stored AS (
               INSERT INTO hookd.events (event_id, occurred_at, kept, tenant, type, data)
               SELECT event_id, now(), true, %(tenant)s, 'order.paid', '{}' FROM made
           ), tallied AS (
               INSERT INTO hookd.tallies (measure, endpoint_ids)
               VALUES ('routed', array_fill(%(endpoint)s::bigint, ARRAY[%(count)s::integer]))
           )
           INSERT INTO hookd.queue (event_id, endpoint_id, due_at, window_start, size, tenant, type,
                                    unresolved, attempt_count, sent_revision, sent_guarantee)
           SELECT event_id, %(endpoint)s, now() + %(due)s::interval, now(), 2, %(tenant)s,
                  'order.paid', %(unresolved)s, 1, 1, 'reconcile' FROM made""",
        {"count": count, "tenant": endpoint["tenant"], "endpoint": number_of(endpoint)}
        | {"due": due, "unresolved": unresolved},
    )
