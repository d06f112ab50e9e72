-- name: get
SELECT d.*, hookd.blocked_by(event_id, _endpoint_id),
            (SELECT coalesce(json_agg(json_build_object(
                        'kind', kind, 'at', hookd.json_time(at), 'attempt', attempt,
                        'result', result, 'status_code', status_code, 'result_id', result_id, 'note', note)
                        ORDER BY at), '[]')
               FROM hookd.reconciliations r
              WHERE r.event_id = d.event_id AND r.endpoint_id = d._endpoint_id) AS reconciliation
  FROM hookd.api_deliveries d
 WHERE event_id = @delivery_event::uuid AND _endpoint_id = @delivery_endpoint::bigint
   AND hookd.visible(tenant, @scope::text);

-- name: spans
-- Only a delivered or cancelled delivery can be in a day's partition. A search by type reads events too.
SELECT * FROM hookd.list_spans(@event_id::uuid, @since::timestamptz, @until::timestamptz,
                               CASE WHEN @ascending::boolean IS NOT TRUE THEN (@cursor::jsonb->>0)::uuid END)
 WHERE num_nonnulls(@type::text, @type_pattern::text, @types::text[], @channel::text, @tag::text) > 0
    OR coalesce(@status::text IN ('delivered', 'cancelled'), true);

-- name: list
-- @ascending goes with no search by type or by replay.
-- The planner expects few rows of a status, and would sort a whole backlog to find the sift's end.
SELECT hookd.plan('no_sort') WHERE coalesce(@type::text, @type_pattern::text) IS NOT NULL;
WITH wanted AS NOT MATERIALIZED (
    SELECT *, json_build_array(event_id, _endpoint_id)::text AS _cursor FROM hookd.api_deliveries
     WHERE hookd.visible(tenant, @scope::text) AND hookd.matches(tenant, @tenant::text)
       AND hookd.matches(event_id, @event_id::uuid) AND hookd.matches(_endpoint_id, @endpoint_id::bigint)
       AND hookd.matches(status, @status::text) AND hookd.matches(reason, @reason::text)
       -- These follow from the status, and tell the planner which table and index to use. None may be
       -- plainly false for closed deliveries: see 32_spans.sql.
       AND (@status IS NULL OR @status IN ('pending', 'claimed', 'needs_reconciliation') OR NOT _open)
       AND (@status IS NULL OR NOT _open OR _unresolved = (@status = 'needs_reconciliation'))
       AND (@status IS NULL OR @status IN ('delivered', 'cancelled') OR _kept)
       AND hookd.accepted_within(event_id, @since::timestamptz, @until::timestamptz)
       AND hookd.within(event_id, @low::uuid, @high::uuid)
       AND (@open::boolean IS NOT TRUE OR _kept AND status IN ('pending', 'claimed', 'needs_reconciliation'))
       AND hookd.matches(attempt_count > 0, @attempted::boolean)
       AND (num_nonnulls(@types::text[], @channel::text, @tag::text) = 0
            OR (SELECT * FROM hookd.event_passes(
                    event_id, @types, @channel, @tag, @low, @high, @event_id, @since, @until,
                    CASE WHEN @ascending::boolean IS NOT TRUE THEN (@cursor::jsonb->>0)::uuid END)))
       AND (@cursor::jsonb IS NULL OR CASE
            WHEN @ascending::boolean THEN event_id >= (@cursor->>0)::uuid
                 AND (event_id, _endpoint_id) > ((@cursor->>0)::uuid, (@cursor->>1)::bigint)
            ELSE event_id <= (@cursor->>0)::uuid
                 AND (event_id, _endpoint_id) < ((@cursor->>0)::uuid, (@cursor->>1)::bigint) END)
), typed AS NOT MATERIALIZED (
    SELECT event_id FROM hookd.events
     WHERE type = @type::text AND hookd.visible(tenant, @scope) AND hookd.matches(tenant, @tenant)
       AND hookd.accepted_within(event_id, @since, @until) AND hookd.within(event_id, @low, @high)
       AND hookd.matches(event_id, @event_id) AND (@cursor IS NULL OR event_id <= (@cursor->>0)::uuid)
), plain AS NOT MATERIALIZED (
    SELECT *, NULL AS _unfinished FROM wanted
     ORDER BY CASE WHEN @ascending THEN event_id END, CASE WHEN @ascending THEN _endpoint_id END,
              event_id DESC, _endpoint_id DESC LIMIT @fetch::integer
), by_type AS NOT MATERIALIZED (
    -- An index by type would cost every delivery. So a page either looks up the events of the type, or
    -- sifts the deliveries that pass the other filters: whichever gets further back for a fixed effort.
    WITH reach AS (
        SELECT coalesce((SELECT event_id FROM typed ORDER BY event_id DESC OFFSET 1000 LIMIT 1), none) AS by_events,
               coalesce((SELECT event_id FROM wanted ORDER BY event_id DESC OFFSET 10000 LIMIT 1), none) AS by_sifting,
               none
          FROM hookd.first_event_id('epoch') AS none
    )
    (SELECT *, NULL AS _unfinished FROM wanted
      WHERE type = @type AND event_id >= (SELECT by_sifting FROM reach WHERE by_sifting < by_events)
      ORDER BY event_id DESC, _endpoint_id DESC LIMIT @fetch)
     UNION ALL
    (SELECT found.*, NULL
       FROM (SELECT event_id FROM typed WHERE event_id >= (SELECT by_events FROM reach WHERE by_events <= by_sifting)
              ORDER BY event_id DESC) v,
            LATERAL (SELECT * FROM wanted WHERE event_id = v.event_id ORDER BY _endpoint_id DESC LIMIT @fetch) found
      ORDER BY v.event_id DESC, _endpoint_id DESC LIMIT @fetch)
     UNION ALL
    SELECT blank.*, json_build_array(least(by_events, by_sifting), 0)::text
      FROM reach LEFT JOIN wanted blank ON false
     WHERE least(by_events, by_sifting) > none
     ORDER BY event_id DESC NULLS LAST, _endpoint_id DESC LIMIT @fetch
), by_pattern AS NOT MATERIALIZED (
    -- The index has a pattern's events by type, and not in order. So they are looked up only if they are
    -- few, and otherwise the page sifts.
    WITH few AS MATERIALIZED (
        SELECT event_id FROM hookd.events
         WHERE hookd.fits_pattern(type, @type_pattern::text) AND hookd.within(event_id, @low, @high)
           AND hookd.accepted_within(event_id, @since, @until) AND hookd.matches(event_id, @event_id)
           AND (@cursor IS NULL OR event_id <= (@cursor->>0)::uuid)
         LIMIT 1001
    ), reach AS (
        SELECT coalesce((SELECT event_id FROM wanted ORDER BY event_id DESC OFFSET 10000 LIMIT 1), none) AS by_sifting,
               none
          FROM hookd.first_event_id('epoch') AS none WHERE (SELECT count(*) FROM few) > 1000
    )
    (SELECT *, NULL AS _unfinished FROM wanted
      WHERE hookd.fits_pattern(type, @type_pattern) AND event_id >= (SELECT by_sifting FROM reach)
      ORDER BY event_id DESC, _endpoint_id DESC LIMIT @fetch)
     UNION ALL
    (SELECT found.*, NULL
       FROM (SELECT event_id FROM few WHERE NOT EXISTS (SELECT FROM reach) ORDER BY event_id DESC) v,
            LATERAL (SELECT * FROM wanted WHERE event_id = v.event_id ORDER BY _endpoint_id DESC LIMIT @fetch) found
      ORDER BY v.event_id DESC, _endpoint_id DESC LIMIT @fetch)
     UNION ALL
    SELECT blank.*, json_build_array(by_sifting, 0)::text FROM reach LEFT JOIN wanted blank ON false
     WHERE by_sifting > none
     ORDER BY event_id DESC NULLS LAST, _endpoint_id DESC LIMIT @fetch
), replayed AS NOT MATERIALIZED (
    SELECT event_id, endpoint_id FROM hookd.replayed_deliveries
     WHERE replay_id = (SELECT id FROM hookd.replays WHERE id = @replay_id::bigint AND hookd.visible(tenant, @scope))
       AND hookd.matches(event_id, @event_id) AND hookd.accepted_within(event_id, @since, @until)
       AND hookd.within(event_id, @low, @high)
       AND (@cursor IS NULL OR (event_id, endpoint_id) < ((@cursor->>0)::uuid, (@cursor->>1)::bigint))
), by_replay AS NOT MATERIALIZED (
    -- A page sifts 2,000 of a replay's deliveries at most.
    (SELECT found.*, NULL AS _unfinished
       FROM (SELECT * FROM replayed ORDER BY event_id DESC, endpoint_id DESC LIMIT 2000) r,
            LATERAL (SELECT * FROM wanted
                      WHERE event_id = r.event_id AND _endpoint_id = r.endpoint_id AND hookd.matches(type, @type)
                        AND hookd.fits_pattern(type, @type_pattern) LIMIT 1) found
      ORDER BY r.event_id DESC, r.endpoint_id DESC LIMIT @fetch)
     UNION ALL
    SELECT blank.*, json_build_array(last.event_id, last.endpoint_id)::text
      FROM (SELECT * FROM replayed ORDER BY event_id DESC, endpoint_id DESC OFFSET 1999 LIMIT 1) last
      LEFT JOIN wanted blank ON false
     ORDER BY event_id DESC NULLS LAST, _endpoint_id DESC LIMIT @fetch
)
-- The planner drops the branches that are not asked for without planning them, and so locks nothing for them.
SELECT *, CASE WHEN status = 'pending' AND next_attempt_at IS NULL
               THEN hookd.blocked_by(event_id, _endpoint_id) END AS blocked_by,
       CASE WHEN @include::text = 'event' AND event_id IS NOT NULL THEN hookd.event_summary(event_id) END AS event
  FROM (SELECT 'plain' AS _branch, * FROM plain UNION ALL SELECT 'type', * FROM by_type
         UNION ALL SELECT 'pattern', * FROM by_pattern UNION ALL SELECT 'replay', * FROM by_replay) branches
 WHERE (type IS NULL OR hookd.fits_pattern(type, @type_pattern))
   AND _branch = CASE WHEN @replay_id IS NOT NULL THEN 'replay' WHEN @type IS NOT NULL THEN 'type'
                      WHEN @type_pattern IS NOT NULL THEN 'pattern' ELSE 'plain' END
 ORDER BY CASE WHEN @ascending THEN event_id END, CASE WHEN @ascending THEN _endpoint_id END,
          event_id DESC NULLS LAST, _endpoint_id DESC;

-- name: resend
SELECT hookd.check_attempt_count(@delivery_event::uuid, id, @attempt_count::integer) FROM hookd.endpoints
 WHERE id = @delivery_endpoint::bigint AND hookd.visible(tenant, @scope::text);
SELECT hookd.resend(d.event_id, e, coalesce(@force::boolean, false))
  FROM hookd.deliveries d JOIN hookd.endpoints e ON e.id = d.endpoint_id
 WHERE d.event_id = @delivery_event::uuid AND d.endpoint_id = @delivery_endpoint::bigint
   AND hookd.visible(d.tenant, @scope::text);

-- name: cancel
-- Cancelling twice is no error. An attempt in flight finishes first: it may still succeed, or leave
-- the delivery up for review.
UPDATE hookd.queue SET stop_reason = coalesce(stop_reason, 'requested')
 WHERE event_id = @delivery_event::uuid AND endpoint_id = @delivery_endpoint::bigint
   AND hookd.visible(tenant, @scope::text);
SELECT hookd.refuse(409, 'wrong_state', 'the delivery is already ' || status) FROM hookd.closed_deliveries
 WHERE event_id = @delivery_event::uuid AND endpoint_id = @delivery_endpoint::bigint
   AND status <> 'cancelled' AND hookd.visible(tenant, @scope::text);

-- name: discard
-- Discarding twice is no error.
SELECT hookd.check_attempt_count(@delivery_event::uuid, id, coalesce(@attempt_count::integer, attempt_count))
  FROM hookd.endpoints e JOIN hookd.deliveries d ON d.endpoint_id = e.id AND d.event_id = @delivery_event
 WHERE id = @delivery_endpoint::bigint AND hookd.visible(e.tenant, @scope::text);
UPDATE hookd.closed_deliveries_kept SET status = 'cancelled', reason = 'purged'
 WHERE event_id = @delivery_event::uuid AND endpoint_id = @delivery_endpoint::bigint AND status = 'dead'
   AND hookd.visible(tenant, @scope::text);
SELECT hookd.refuse(409, 'wrong_state', format('the delivery is %s, not dead', status)) FROM hookd.deliveries
 WHERE event_id = @delivery_event::uuid AND endpoint_id = @delivery_endpoint::bigint
   AND reason IS DISTINCT FROM 'purged' AND hookd.visible(tenant, @scope::text);

-- name: resolve
SELECT hookd.check_attempt_count(@delivery_event::uuid, id, @attempt_count::integer) FROM hookd.endpoints
 WHERE id = @delivery_endpoint::bigint AND hookd.visible(tenant, @scope::text);
SELECT hookd.resolve(d.event_id, e, @resolution::text, @result_id::text, @note::text)
  FROM hookd.deliveries d JOIN hookd.endpoints e ON e.id = d.endpoint_id
 WHERE d.event_id = @delivery_event::uuid AND d.endpoint_id = @delivery_endpoint::bigint
   AND hookd.visible(d.tenant, @scope::text);

-- name: verdict
WITH facts AS (
    SELECT v.verdict, v.needs_force, d.status = 'claimed' AS in_flight, e.status AS endpoint_status,
           NOT EXISTS (SELECT FROM hookd.events WHERE event_id = @delivery_event::uuid AND data IS NOT NULL)
               AS erased,
           e AS endpoint, e.url, e.format, e.key_header_digest
      FROM hookd.deliveries d JOIN hookd.endpoints e ON e.id = d.endpoint_id,
           LATERAL hookd.verdict(@delivery_event, e) v
     WHERE d.event_id = @delivery_event::uuid AND d.endpoint_id = @delivery_endpoint::bigint
       AND hookd.visible(d.tenant, @scope::text)
), made AS (
    SELECT * FROM hookd.judged_attempts
     WHERE event_id = @delivery_event AND endpoint_id = @delivery_endpoint
), history AS (
    SELECT count(*) AS attempts, min(started_at) AS first_at,
           min(number) FILTER (WHERE outcome = 'succeeded') AS succeeded,
           min(number) FILTER (WHERE processed AND outcome <> 'succeeded') AS confirmed,
           string_agg(format('%s (%s)', number, coalesce('status ' || status_code, error)), ', ' ORDER BY number)
               FILTER (WHERE processed IS NULL) AS unknown,
           bool_or(NOT processed AND outcome = 'uncertain') AS denied
      FROM made
), compared AS (
    -- With every attempt that may have had an effect, or else with the last. A payload never changes,
    -- so only its wrapping can.
    SELECT bool_and(r.format = f.format) AS same_format, bool_and(hookd.same_body(f.endpoint, r)) AS same_body,
           bool_and(r.key_header_digest IS NOT DISTINCT FROM f.key_header_digest) AS same_key,
           bool_and(r.url = f.url) AS same_url
      FROM facts f, made a JOIN hookd.endpoint_revisions r USING (endpoint_id, revision)
     WHERE a.processed IS NOT FALSE
        OR a.number = (SELECT max(number) FROM made HAVING bool_and(processed IS FALSE))
)
SELECT CASE WHEN verdict = 'safe' AND in_flight THEN 'uncertain' ELSE verdict END AS verdict,
       array_remove(ARRAY[
           CASE WHEN erased THEN 'The event''s data has been erased, so there is nothing to send.' END,
           CASE endpoint_status
                WHEN 'deleted' THEN 'The endpoint has been deleted.'
                WHEN 'disabled' THEN 'The endpoint is disabled; enable it before sending again.' END,
           'Attempt ' || succeeded || ' succeeded, so the receiver already has this event.',
           'Attempt ' || confirmed || ' was later confirmed as processed.',
           'The receiver may have processed attempt ' || unknown || '.',
           CASE WHEN in_flight THEN 'An attempt is in flight, and its outcome is not known yet.'
                WHEN attempts = 0 THEN 'Nothing has been sent yet.'
                WHEN verdict <> 'safe' THEN NULL
                WHEN denied THEN 'Every attempt failed, or the receiver or a person has said that it was not processed.'
                ELSE 'Every attempt failed: the receiver refused it or never got it.' END,
           'The first attempt was ' || hookd.age_in_words(first_at) || ' ago. A receiver that keeps event '
               || 'ids for less time than that will not recognise a repeat.',
           CASE WHEN NOT same_format THEN 'The endpoint''s format has changed, so the body would differ.'
                WHEN NOT same_body THEN 'The endpoint''s template has changed, so the body would differ.' END,
           CASE WHEN NOT same_key THEN 'The endpoint''s idempotency-key header has changed.' END,
           CASE WHEN NOT same_url THEN 'The endpoint''s URL has changed, and the new receiver may not know '
                                       || 'what the old one processed.' END,
           CASE WHEN needs_force AND verdict <> 'impossible'
                THEN 'The guarantee forbids a repeat, so sending it again needs "force".' END
       ], NULL) AS reasons,
       NOT erased AND same_body AS same_payload, same_key AS same_idempotency_key,
       endpoint_status <> 'deleted' AND same_url AS same_url,
       needs_force AND verdict <> 'impossible' AS needs_force, first_at AS first_attempt_at
  FROM facts, history, compared;
