-- Objects as the API shows them. A column named "a.b" is nested, and one whose name starts with an
-- underscore is for filtering and paging, and is not shown.

CREATE FUNCTION hookd.mask_url(url text, credentials text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN credentials IS NULL THEN url ELSE regexp_replace(url, '://', '://********@') END;

CREATE VIEW hookd.api_endpoints AS
SELECT e.id AS _id, hookd.show_id('ep', e.id) AS id, e.tenant, e.external_id,
       hookd.mask_url(e.url, e.url_credentials) AS url, e.description, e.status, e.event_types,
       e.channels, e.guarantee, e.retry_schedule, e.retry_window, e.timeout, e.max_concurrency,
       e.rate_limit, e.format,
       (SELECT coalesce(json_object_agg(name, '********'), '{}')
          FROM jsonb_object_keys(e.headers) AS name) AS headers,
       e.signature, e.signature_format, e.send_fingerprint,
       hookd.mask_url(e.reconcile_url, e.reconcile_credentials) AS reconcile_url,
       e.auto_replay, e.disable_on_410, e.email, e.metadata, e.created_at, e.updated_at,
       CASE WHEN h.next_probe_at IS NOT NULL THEN 'breaker_open'
            WHEN h.failures > 0 THEN 'failing' ELSE 'healthy' END AS "health.state",
       h.failing_since AS "health.failing_since",
       h.failures AS "health.failures",
       h.last_error AS "health.last_error",
       -- Successes are too many to write one by one, so the latest comes from the history.
       greatest(h.last_success_at,
                (SELECT a.started_at FROM hookd.attempts a
                  WHERE a.endpoint_id = e.id AND a.outcome = 'succeeded'
                    AND a.started_at BETWEEN h.last_success_at AND coalesce(h.failing_since, 'infinity')
                  ORDER BY a.started_at DESC LIMIT 1)) AS "health.last_success_at",
       CASE WHEN h.next_probe_at IS NOT NULL THEN greatest(h.next_probe_at, h.hold_until) END
           AS "health.next_probe_at",
       CASE WHEN h.hold_until > now() THEN h.hold_until END AS "health.held_until",
       h.notified_at AS "health.notified_at",
       e.disabled_reason AS "health.disabled_reason"
  FROM hookd.endpoints e JOIN hookd.endpoint_health h ON h.endpoint_id = e.id
 WHERE e.status <> 'deleted';

CREATE VIEW hookd.api_deliveries AS
SELECT endpoint_id AS _endpoint_id, open AS _open, unresolved AS _unresolved,
       hookd.show_delivery_id(event_id, endpoint_id) AS id, event_id,
       hookd.show_id('ep', endpoint_id) AS endpoint_id, tenant, type, status, attempt_count,
       next_attempt_at, reason, result_id, last_status_code, last_error,
       hookd.event_time(event_id) AS created_at, closed_at
  FROM hookd.deliveries;

CREATE VIEW hookd.api_events AS
SELECT event_id, tenant, type, occurred_at AS "timestamp", deliver_at, channels, reference,
       idempotency_key, hookd.event_time(event_id) AS created_at, data IS NULL AS erased
  FROM hookd.events;

CREATE FUNCTION hookd.count_in_words(count bigint, unit text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN count::text || ' ' || unit || CASE WHEN count = 1 THEN '' ELSE 's' END;

CREATE FUNCTION hookd.age_in_words(moment timestamptz) RETURNS text LANGUAGE sql STABLE STRICT
RETURN (SELECT hookd.count_in_words(greatest(0, floor(age / seconds))::bigint, unit)
          FROM date_part('epoch', now() - moment) AS age,
               (VALUES ('day', 86400), ('hour', 3600), ('minute', 60), ('second', 1)) units (unit, seconds)
         WHERE age >= seconds OR seconds = 1 ORDER BY seconds DESC LIMIT 1);

-- The health of the whole queue, in one row, at a cost that does not grow with the backlog or the
-- history. A table with more than 100,000 rows to count is sampled instead, and `estimated` says so.

CREATE FUNCTION hookd.sample_percent(sampled regclass) RETURNS real LANGUAGE sql
RETURN least(100, 100 * 32e6 / greatest(pg_relation_size(sampled), 1));

CREATE FUNCTION hookd.count_queue(OUT waiting bigint, OUT due bigint, OUT in_flight bigint,
                                  OUT dead_letters bigint, OUT estimated boolean)
LANGUAGE sql AS $$
    WITH queue_head AS MATERIALIZED (
        SELECT endpoint_id, due_at, claim_token, unresolved FROM hookd.queue
         ORDER BY event_id, endpoint_id LIMIT 100001
    ), plan AS MATERIALIZED (
        SELECT (SELECT count(*) FROM queue_head) > 100000 AS long_queue,
               (SELECT count(*) FROM (SELECT FROM hookd.closed_deliveries_kept WHERE status = 'dead'
                                       ORDER BY reason LIMIT 100001) head) AS dead,
               hookd.sample_percent('hookd.queue') AS queue_percent,
               hookd.sample_percent('hookd.closed_deliveries_kept') AS dead_percent
    ), counted AS (
        SELECT count(*) FILTER (WHERE claim_token IS NULL) AS waiting,
               count(*) FILTER (WHERE claim_token IS NULL AND due_at <= now() AND endpoint_id NOT IN
                                      (SELECT id FROM hookd.endpoints WHERE status = 'paused')) AS due,
               count(claim_token) AS in_flight
          FROM (SELECT * FROM queue_head WHERE NOT (SELECT long_queue FROM plan)
                 UNION ALL
                SELECT endpoint_id, due_at, claim_token, unresolved
                  FROM hookd.queue TABLESAMPLE SYSTEM ((SELECT queue_percent FROM plan))
                 WHERE (SELECT long_queue FROM plan)) q
         WHERE NOT unresolved
    )
    SELECT (waiting * scale)::bigint, (due * scale)::bigint, (in_flight * scale)::bigint,
           CASE WHEN dead <= 100000 THEN dead
                ELSE (SELECT count(*) * 100 / dead_percent
                        FROM hookd.closed_deliveries_kept TABLESAMPLE SYSTEM (dead_percent)
                       WHERE status = 'dead')::bigint END,
           long_queue OR dead > 100000
      FROM plan, counted,
           LATERAL (SELECT CASE WHEN long_queue THEN 100 / queue_percent::float8 ELSE 1 END AS scale) s
$$ SET enable_sort = off SET jit = off SET work_mem = '16MB';

CREATE FUNCTION hookd.bytes_of(name text) RETURNS bigint LANGUAGE sql
RETURN (SELECT coalesce(sum(pg_total_relation_size(oid)), 0) FROM pg_class
         WHERE relnamespace = 'hookd'::regnamespace AND relkind = 'r' AND starts_with(relname, name));

CREATE VIEW hookd.api_status AS
SELECT (SELECT count(*) FROM pg_locks l, pg_database d
         WHERE l.locktype = 'advisory' AND l.granted AND l.classid = 1752132402 AND l.objsubid = 2
           AND l.database = d.oid AND d.datname = current_database()) AS daemons,
       q.waiting AS "queue.waiting", q.due AS "queue.due", q.in_flight AS "queue.in_flight",
       (SELECT coalesce(round(extract(epoch FROM now() - min(head.due_at)), 3), 0)::float8
          FROM hookd.endpoints e,
               LATERAL (SELECT due_at FROM hookd.queue
                         WHERE endpoint_id = e.id AND due_at <= now() AND claim_token IS NULL AND NOT unresolved
                         ORDER BY due_at LIMIT 1) head
         WHERE e.status = 'active') AS "queue.oldest_due_seconds",
       (SELECT count(*) FROM hookd.queue WHERE unresolved) AS "queue.needs_reconciliation",
       q.dead_letters AS "queue.dead_letters", q.estimated AS "queue.estimated",
       e.active AS "endpoints.active", e.paused AS "endpoints.paused", e.disabled AS "endpoints.disabled",
       e.failing AS "endpoints.failing", e.breaker_open AS "endpoints.breaker_open",
       hookd.bytes_of('') AS "disk.total_bytes", hookd.bytes_of('events') AS "disk.events_bytes",
       hookd.bytes_of('attempts') AS "disk.attempts_bytes",
       hookd.bytes_of('closed_deliveries') AS "disk.deliveries_bytes",
       hookd.bytes_of('queue') AS "disk.queue_bytes"
  FROM hookd.count_queue() q,
       (SELECT count(*) FILTER (WHERE status = 'active') AS active,
               count(*) FILTER (WHERE status = 'paused') AS paused,
               count(*) FILTER (WHERE status = 'disabled') AS disabled,
               count(*) FILTER (WHERE status = 'active' AND failures > 0 AND next_probe_at IS NULL) AS failing,
               count(*) FILTER (WHERE status = 'active' AND next_probe_at IS NOT NULL) AS breaker_open
          FROM hookd.endpoints JOIN hookd.endpoint_health ON endpoint_id = id) e;
