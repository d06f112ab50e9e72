-- name: save
UPDATE hookd.endpoint_health h
   SET failures = w.failures, distress = w.distress, failing_since = w.failing_since,
       last_success_at = greatest(w.last_success_at, h.last_success_at),
       last_error = CASE WHEN w.failures > 0 THEN coalesce(w.last_error, h.last_error) END,
       probe_gap = w.probe_gap, next_probe_at = w.next_probe_at,
       hold_until = greatest(w.hold_until, h.hold_until)
  FROM unnest(@endpoint_ids::bigint[], @epochs::integer[], @failures::integer[], @distress::integer[],
              @failing_since::timestamptz[], @last_successes::timestamptz[], @last_errors::text[],
              @probe_gaps::interval[], @next_probes::timestamptz[], @holds::timestamptz[])
       w (endpoint_id, epoch, failures, distress, failing_since, last_success_at, last_error, probe_gap,
          next_probe_at, hold_until)
 WHERE h.endpoint_id = w.endpoint_id AND h.epoch = w.epoch;

-- name: hold
-- A Retry-After heard by a daemon that has since handed the endpoint over. Touching the endpoint
-- raises its version, which makes the new owner read it again before it claims.
UPDATE hookd.endpoints SET updated_at = updated_at WHERE id = ANY (@endpoint_ids::bigint[]);
UPDATE hookd.endpoint_health h SET hold_until = greatest(h.hold_until, now() + w.wait)
  FROM (SELECT id, max(wait) AS wait FROM unnest(@endpoint_ids::bigint[], @waits::interval[]) r (id, wait)
         GROUP BY id) w
 WHERE h.endpoint_id = w.id;
