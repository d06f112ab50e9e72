-- A month of history, and a backlog. Each event goes to two endpoints. The first tenant has a tenth of
-- the events, all for its first two endpoints; its third is paused, and holds the backlog.
SELECT hookd.open_day(current_date - ago) FROM generate_series(0, 30) AS ago;

-- The busiest tenant is the newest, so that it is on the first page of the list.
INSERT INTO hookd.tenants (tenant, created_at)
SELECT 't' || n, now() - n * interval '1 minute' FROM generate_series(0, {endpoints} / 100 - 1) AS n;

INSERT INTO hookd.endpoints (id, tenant, status, url, format, signature, secret, send_fingerprint,
                             auto_replay, disable_on_410)
SELECT n + 1, 't' || n / 100, CASE WHEN n % 1000 = 2 THEN 'paused' ELSE 'active' END,
       'http://127.0.0.1:9/' || n, 'envelope', 'standard', NULL, false, false, false
  FROM generate_series(0, {endpoints} - 1) AS n;

UPDATE hookd.endpoint_health SET failures = 1, failing_since = now() WHERE endpoint_id % 100 = 50;

-- archive.sql reads `made` and `sent` too, and stores what is not stored here.
-- Nothing here is temporary, since it could then vanish under the ANALYZE that follows.
CREATE UNLOGGED TABLE made AS
SELECT n, at, (left(hookd.first_event_id(at)::text, 24) || lpad(to_hex(n), 12, '0'))::uuid AS event_id,
       pair * 2 + 1 AS first_endpoint, 't' || pair / 50 AS tenant,
       CASE WHEN n % 100000 = 7 THEN 'rare.type' ELSE 'common.type' || n % 7 END AS type,
       n % 97 = 0 AS failed
  FROM generate_series(1, {attempts} / 2) AS n,
       LATERAL (SELECT now() - interval '29 days' * (1 - n / ({attempts} / 2.0)) - interval '1 hour' AS at,
                       CASE WHEN n % 10 = 0 THEN 0 ELSE n % ({endpoints} / 2) END AS pair) place;

CREATE VIEW sent AS
SELECT *, first_endpoint + second AS endpoint_id, 20 + n % 300 AS duration_ms,
       CASE WHEN failed THEN 'failed' ELSE 'succeeded' END AS outcome,
       CASE WHEN failed THEN 'dead' ELSE 'delivered' END AS status
  FROM made, (VALUES (0), (1)) pair (second);

INSERT INTO hookd.events (event_id, occurred_at, kept, tenant, type, reference, idempotency_key, data)
SELECT event_id, at, false, tenant, type, 'reference' || n, 'key' || n, '[]' FROM made WHERE {stored};

INSERT INTO hookd.closed_deliveries (event_id, endpoint_id, closed_at, attempt_count, kept, tenant, type,
                                     status, reason)
SELECT event_id, endpoint_id, at, 1, failed, tenant, type, status, CASE WHEN failed THEN 'exhausted' END
  FROM sent WHERE {stored};

INSERT INTO hookd.attempts (event_id, endpoint_id, started_at, number, revision, duration_ms, kept,
                            response_truncated, tenant, trigger, guarantee, outcome)
SELECT event_id, endpoint_id, at, 1, 1, duration_ms, false, false, tenant, 'scheduled', 'at_least_once', outcome
  FROM sent WHERE {stored};

INSERT INTO hookd.tallies (at, measure, endpoint_ids, durations)
SELECT date_trunc(CASE WHEN at < now() - interval '9 days' THEN 'day' ELSE 'hour' END, at), measure,
       array_agg(endpoint_id), array_agg(duration_ms) FILTER (WHERE measure = outcome)
  FROM sent, unnest(ARRAY['routed', outcome, status]) AS measure WHERE {stored} GROUP BY 1, 2 ORDER BY 1;

WITH waiting AS (
    INSERT INTO hookd.events (event_id, occurred_at, kept, tenant, type, data)
    SELECT hookd.new_event_id(), now(), false, 't0', 'backlog.type', '[]' FROM generate_series(1, {backlog})
    RETURNING *
)
INSERT INTO hookd.queue (event_id, endpoint_id, due_at, window_start, size, tenant, type)
SELECT event_id, 3, clock_timestamp(), now(), 2, tenant, type FROM waiting;
INSERT INTO hookd.tallies (measure, amount, endpoint_ids) VALUES ('routed', {backlog}, '{{3}}');

-- What people have done: one portal link and one audit entry for every 50 events, and one of each other
-- thing for every 500. Nine gaps in ten have been replayed.
CREATE VIEW done AS
SELECT n, at, event_id, tenant, first_endpoint AS endpoint_id, hookd.first_id(at) + n % 1048576 AS id
  FROM made WHERE n % 100 IN (0, 1);

INSERT INTO hookd.keys (id, hash, name, role, tenant, read_only, expires_at)
SELECT id, int8send(id), 'portal', 'portal', tenant, false, now() + interval '1 hour' FROM done;

INSERT INTO hookd.audit (id, key_id, key_name, role, action, object, tenant, fields, created_at)
SELECT id, 1, 'ops', 'admin', 'PATCH /v1/endpoints/{{endpoint_id}}',
       hookd.show_id('ep', endpoint_id), tenant, json_build_object('status', 'active'), at FROM done;

INSERT INTO hookd.replays (id, endpoint_id, kind, tenant, selection, dry_run, status, created_at, finished_at, tracked)
SELECT id, endpoint_id, 'replay', tenant, 'dead', n % 2000 < 1000, 'done', at, at, true FROM done WHERE n % 1000 < 2;

INSERT INTO hookd.drills (id, endpoint_id, event_id, revision, size, copies, concurrent, forced, tenant, type, status,
                          created_at, finished_at)
SELECT id, endpoint_id, event_id, 1, 2, 3, false, false, tenant, 'a.b', 'done', at, at FROM done WHERE n % 1000 < 2;

INSERT INTO hookd.gaps (id, endpoint_id, tenant, since, until, missed)
SELECT id, endpoint_id, tenant, at, at, (n % 10000 < 2)::integer FROM done WHERE n % 1000 < 2;
