-- name: take_turn
-- One daemon at a time changes the roll-ups.
SELECT pg_advisory_xact_lock(1752132412, 0), hookd.plan('no_sort');

-- name: any_tally
SELECT FROM hookd.tallies LIMIT 1;

-- name: fold
-- Takes tallies with about @most elements in all. Says whether it left any behind, and how many
-- microseconds the work took.
SELECT hookd.retire_counts();
WITH oldest AS (
    SELECT ctid, greatest(cardinality(endpoint_ids), cardinality(tenants)) AS size
      FROM hookd.tallies LIMIT 100000
), taken AS (
    DELETE FROM hookd.tallies
     WHERE ctid = ANY (ARRAY(SELECT ctid FROM (SELECT ctid, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before
                                                 FROM oldest) sized
                              WHERE before < @most::integer))
    RETURNING date_trunc('minute', at) AS start, *
), measured AS (
    SELECT start, endpoint_id, measure, hookd.duration_bin(ms) AS bin,
           sum(amount)::integer AS n, sum(ms) AS ms
      FROM (SELECT start, measure, amount, unnest(endpoint_ids) AS endpoint_id, unnest(durations) AS ms
              FROM taken) entries
     GROUP BY 1, 2, 3, 4
), by_endpoint AS (
    SELECT start, endpoint_id,
           -- Retention may remove a deleted endpoint before its last tallies are folded.
           coalesce((SELECT tenant FROM hookd.endpoints WHERE id = endpoint_id),
                    (SELECT tenant FROM hookd.rollups r WHERE r.endpoint_id = measured.endpoint_id LIMIT 1)) AS tenant,
           (sum(n * (measure = 'routed')::integer),
            sum(n * (measure IN ('routed', 'reopened'))::integer),
            sum(n * (measure = 'delivered')::integer),
            sum(n * (measure = 'dead')::integer),
            sum(n * (measure = 'succeeded')::integer),
            sum(n * (measure = 'failed')::integer),
            sum(n * (measure = 'uncertain')::integer),
            coalesce(sum(ms), 0),
            hookd.histogram(bin, n),
            sum(CASE WHEN measure IN ('routed', 'reopened') THEN n
                     WHEN measure IN ('delivered', 'dead', 'cancelled') THEN -n ELSE 0 END),
            sum(CASE measure WHEN 'unresolved' THEN n WHEN 'resolved' THEN -n ELSE 0 END),
            sum(CASE measure WHEN 'dead_added' THEN n WHEN 'dead_removed' THEN -n ELSE 0 END)
           )::hookd.counts AS counts
      FROM measured GROUP BY 1, 2
), by_tenant AS (
    SELECT start, tenant,
           hookd.with_accepted(coalesce(sent.counts, hookd.no_counts()), coalesce(published.n, 0)) AS counts
      FROM (SELECT start, CASE WHEN deleted_at IS NULL THEN tenant
                               ELSE hookd.counted_under(tenant, endpoint_id) END AS tenant,
                   hookd.total(counts) AS counts
              FROM by_endpoint LEFT JOIN hookd.deleted_tenants USING (tenant) GROUP BY 1, 2) sent
      FULL JOIN (SELECT start, CASE WHEN at < deleted_at THEN hookd.former_name(tenant) ELSE tenant END AS tenant,
                        count(*) AS n
                   FROM (SELECT start, at, unnest(tenants) AS tenant FROM taken) entries
                   LEFT JOIN hookd.deleted_tenants USING (tenant) GROUP BY 1, 2) published
           USING (start, tenant)
), added AS (
    INSERT INTO hookd.rollups AS r (endpoint_id, start, tenant, step, counts)
    SELECT endpoint_id, start, tenant, 'minute', counts FROM by_endpoint WHERE tenant IS NOT NULL
     UNION ALL
    SELECT 0, start, tenant, 'minute', counts FROM by_tenant WHERE tenant IS NOT NULL
     UNION ALL
    SELECT 0, start, '', 'minute', hookd.total(counts) FROM by_tenant WHERE hookd.visible(tenant, '')
     GROUP BY start
        ON CONFLICT (endpoint_id, tenant, start, step)
        DO UPDATE SET counts = hookd.add_counts(r.counts, excluded.counts)
)
SELECT set_config('hookd.left', (count(*) = 100000 OR count(*) > (SELECT count(*) FROM taken))::text, true)
  FROM oldest;
SELECT current_setting('hookd.left')::boolean,
       (extract(epoch FROM clock_timestamp() - now()) * 1000000)::bigint;

-- name: coarsen
-- Says whether there may be more to do.
WITH old AS (
    DELETE FROM hookd.rollups
     WHERE ctid = ANY (ARRAY(
               SELECT r.ctid
                 FROM hookd.rollup_steps s,
                      LATERAL (SELECT ctid FROM hookd.rollups
                                WHERE step = s.step AND start < date_trunc(s.step, now() - s.kept::interval)
                                ORDER BY start LIMIT 50000) r))
    RETURNING *
), moved AS (
    INSERT INTO hookd.rollups AS r (endpoint_id, start, tenant, step, counts)
    SELECT endpoint_id, CASE WHEN next = 'past' THEN '-infinity' ELSE date_trunc(next, start) END, tenant,
           next, hookd.total(counts)
      FROM old JOIN hookd.rollup_steps USING (step) GROUP BY 1, 2, 3, 4
        ON CONFLICT (endpoint_id, tenant, start, step)
        DO UPDATE SET counts = hookd.add_counts(r.counts, excluded.counts)
)
SELECT set_config('hookd.coarsened', count(*)::text, true) FROM old;
DELETE FROM hookd.rollups
 WHERE current_setting('hookd.coarsened') <> '0' AND step = 'past'
   AND ((counts).open, (counts).unresolved, (counts).dead_letters) = (0, 0, 0);
SELECT current_setting('hookd.coarsened') <> '0';

-- name: endpoint
SELECT hookd.show_id('ep', e.id) AS endpoint_id, e.tenant, s.*,
       (SELECT hookd.event_time(event_id) FROM hookd.queue
         WHERE endpoint_id = @endpoint_id::bigint AND NOT unresolved AND s."backlog.count" > 0
         ORDER BY event_id LIMIT 1) AS "backlog.oldest_at"
  FROM hookd.endpoints e,
       LATERAL hookd.stats(e.id, ARRAY[e.tenant], @step::text, @since::timestamptz, @until::timestamptz) s
 WHERE e.id = @endpoint_id AND e.status <> 'deleted' AND hookd.visible(e.tenant, @scope::text);

-- name: overview
-- Endpoints are counted up to 10,000 of each kind.
WITH endpoints AS NOT MATERIALIZED (
    SELECT id, status FROM hookd.endpoints
     WHERE status <> 'deleted' AND hookd.visible(tenant, @scope::text) AND hookd.matches(tenant, @tenant::text)
)
SELECT coalesce(@tenant, nullif(@scope, '')) AS tenant, s.*,
       (SELECT hookd.event_time(event_id) FROM hookd.queue
         WHERE hookd.visible(tenant, @scope) AND hookd.matches(tenant, @tenant) AND NOT unresolved
           AND s."backlog.count" > 0 AND hookd.accepted_within(event_id, @sees_from::timestamptz, NULL)
         ORDER BY event_id LIMIT 1) AS "backlog.oldest_at",
       (SELECT count(*) FROM (SELECT FROM endpoints JOIN hookd.endpoint_health ON endpoint_id = id
                               WHERE status = 'active' AND failing_since IS NOT NULL LIMIT 10000) found)
           AS "endpoints.unhealthy",
       (SELECT count(*) FROM (SELECT FROM endpoints WHERE status = 'paused' LIMIT 10000) found)
           AS "endpoints.paused",
       (SELECT count(*) FROM (SELECT FROM endpoints WHERE status = 'disabled' LIMIT 10000) found)
           AS "endpoints.disabled"
  FROM hookd.stats(0, CASE WHEN @tenant IS NULL AND @scope IS NULL THEN '{"", hookd}'
                           WHEN @tenant IS NULL THEN hookd.counted_names(@scope, @scope)
                           WHEN hookd.visible(@tenant, @scope) THEN hookd.counted_names(@tenant, @scope) END,
                   @step::text, @since::timestamptz, @until::timestamptz) s;
