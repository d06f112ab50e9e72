-- What a list adds to each of its rows when it is asked to `include` more. Each function reads one
-- event's day or one tenant.

CREATE OR REPLACE FUNCTION hookd.event_summary(event uuid) RETURNS json LANGUAGE sql STABLE
RETURN (SELECT json_build_object('type', type, 'reference', reference, 'ordering_key', ordering_key,
                                 'erased', data IS NULL)
          FROM hookd.find_events(ARRAY[event]) LIMIT 1);

-- How many of an event's deliveries have each status.
CREATE OR REPLACE FUNCTION hookd.delivery_counts(event uuid, OUT counts json) LANGUAGE plpgsql STABLE AS $$
BEGIN
    SELECT coalesce(json_object_agg(status, n), '{}') INTO counts
      FROM (SELECT status, count(*) AS n FROM hookd.deliveries WHERE event_id = event GROUP BY status) counted;
END $$;

CREATE OR REPLACE FUNCTION hookd.tenant_summary(name text, scope text) RETURNS json LANGUAGE plpgsql STABLE AS $$
DECLARE
    names constant text[] := hookd.counted_names(name, scope);
BEGIN
    RETURN (SELECT to_json(summary) FROM (
        SELECT own.endpoints, own.unhealthy,
               hookd.json_time(own.oldest_due_at) AS oldest_due_at, levels.*,
               (SELECT to_jsonb(l) - '_version' FROM hookd.limits_of(tenant_summary.name) l) AS limits
          FROM (SELECT count(*) AS endpoints,
                       count(*) FILTER (WHERE e.status = 'active' AND h.failing_since IS NOT NULL) AS unhealthy,
                       min(CASE WHEN head.unresolved THEN hookd.oldest_due_at(e.id) ELSE head.due_at END)
                           AS oldest_due_at
                  FROM hookd.endpoints e JOIN hookd.endpoint_health h ON h.endpoint_id = e.id
                  LEFT JOIN LATERAL (SELECT due_at, unresolved FROM hookd.queue
                                      WHERE endpoint_id = e.id AND due_at IS NOT NULL AND claim_token IS NULL
                                      ORDER BY due_at LIMIT 1) head ON true
                 WHERE e.tenant = tenant_summary.name COLLATE "C" AND e.status <> 'deleted') own,
               (SELECT greatest(sum((counts).open - (counts).unresolved), 0) AS backlog,
                       greatest(sum((counts).dead_letters), 0) AS dead_letters
                  FROM hookd.rollups WHERE endpoint_id = 0 AND tenant = ANY (names)) levels) summary);
END $$;
