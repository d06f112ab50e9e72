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

-- name: tell_owner
-- What was heard by a daemon that no longer owns the endpoint: a Retry-After, or a success that ends
-- an outage. Touching the endpoint raises its version, so the owner reads it again before it claims.
UPDATE hookd.endpoints e SET updated_at = updated_at
  FROM unnest(@endpoint_ids::bigint[], @holds::timestamptz[], @successes::timestamptz[])
       w (id, hold_until, success), hookd.endpoint_health h
 WHERE e.id = w.id AND h.endpoint_id = w.id
   AND (w.hold_until > greatest(now(), h.hold_until) OR h.failing_since < w.success);
UPDATE hookd.endpoint_health h
   SET hold_until = greatest(h.hold_until, w.hold_until),
       last_success_at = greatest(h.last_success_at, w.success)
  FROM (SELECT id, max(hold_until) AS hold_until, max(success) AS success
          FROM unnest(@endpoint_ids::bigint[], @holds::timestamptz[], @successes::timestamptz[])
               r (id, hold_until, success) GROUP BY id) w
 WHERE h.endpoint_id = w.id
   AND (w.hold_until > greatest(now(), h.hold_until) OR w.success > coalesce(h.last_success_at, '-infinity'));
UPDATE hookd.endpoint_health
   SET epoch = epoch + 1, failures = 0, distress = 0, failing_since = NULL, last_error = NULL,
       probe_gap = NULL, next_probe_at = NULL
 WHERE endpoint_id = ANY (@endpoint_ids::bigint[]) AND failing_since < last_success_at;
SELECT cardinality(@endpoint_ids::bigint[]);
