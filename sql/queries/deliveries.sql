-- name: get
SELECT d.*, (SELECT coalesce(json_agg(json_build_object(
                        'kind', kind, 'at', to_char(at, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'), 'attempt', attempt,
                        'result', result, 'status_code', status_code, 'result_id', result_id, 'note', note)
                        ORDER BY at), '[]')
               FROM hookd.reconciliations r
              WHERE r.event_id = d.event_id AND r.endpoint_id = d._endpoint_id) AS reconciliation
  FROM hookd.api_deliveries d
 WHERE event_id = @delivery_event::uuid AND _endpoint_id = @delivery_endpoint::bigint
   AND hookd.visible(tenant, @scope::text);

-- name: list
SELECT *, json_build_array(event_id, _endpoint_id)::text AS _cursor FROM hookd.api_deliveries
 WHERE hookd.visible(tenant, @scope::text) AND hookd.matches(tenant, @tenant::text)
   AND hookd.matches(event_id, @event_id::uuid) AND hookd.matches(_endpoint_id, @endpoint_id::bigint)
   AND hookd.matches(status, @status::text) AND hookd.matches(reason, @reason::text)
   AND hookd.matches(type, @type::text)
   -- These follow from the status, and tell the planner which table and index to use.
   AND hookd.matches(_open, @status IN ('pending', 'claimed', 'needs_reconciliation'))
   AND hookd.matches(_unresolved, @status = 'needs_reconciliation')
   AND hookd.accepted_within(event_id, @since::timestamptz, @until::timestamptz)
   AND (@cursor::jsonb IS NULL
        OR event_id <= (@cursor->>0)::uuid
       AND (event_id, _endpoint_id) < ((@cursor->>0)::uuid, (@cursor->>1)::bigint))
 ORDER BY event_id DESC, _endpoint_id DESC LIMIT @fetch::integer;

-- name: resend
SELECT hookd.resend(d.event_id, e, coalesce(@force::boolean, false))
  FROM hookd.deliveries d JOIN hookd.endpoints e ON e.id = d.endpoint_id
 WHERE d.event_id = @delivery_event::uuid AND d.endpoint_id = @delivery_endpoint::bigint
   AND hookd.visible(d.tenant, @scope::text);

-- name: cancel
-- Cancelling twice is no error. An attempt in flight finishes first, and may still succeed.
UPDATE hookd.queue SET stop_reason = coalesce(stop_reason, 'requested')
 WHERE event_id = @delivery_event::uuid AND endpoint_id = @delivery_endpoint::bigint
   AND hookd.visible(tenant, @scope::text);
SELECT hookd.refuse(409, 'wrong_state', 'the delivery is already ' || status) FROM hookd.closed_deliveries
 WHERE event_id = @delivery_event::uuid AND endpoint_id = @delivery_endpoint::bigint
   AND status <> 'cancelled' AND hookd.visible(tenant, @scope::text);
