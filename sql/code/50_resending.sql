-- Sending a delivery again: what that would risk, and doing it.

-- Whether a status says that the request was not processed, as status_refuses() in
-- src/policy/outcome.c has it.
CREATE OR REPLACE FUNCTION hookd.status_refuses(status integer) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN status BETWEEN 400 AND 499 AND status NOT IN (408, 444, 460, 499) OR status = 503;

-- Each attempt, with whether the receiver acted on it: by its outcome, or by what was learnt later.
-- `processed` is NULL where nobody knows. The status is checked again because hookd 0.1.0 records
-- some attempts as failed without proof.
CREATE VIEW hookd.judged_attempts AS
SELECT a.event_id, a.endpoint_id, a.number, a.started_at, a.revision, a.guarantee, a.outcome, a.error,
       a.status_code,
       CASE WHEN a.outcome = 'succeeded' THEN true
            WHEN a.outcome = 'failed' AND (a.guarantee = 'at_least_once' OR a.status_code IS NULL
                                           OR hookd.status_refuses(a.status_code)) THEN false
            ELSE (SELECT bool_or(c.result IN ('processed', 'delivered')) FROM hookd.reconciliations c
                   WHERE c.event_id = a.event_id AND c.endpoint_id = a.endpoint_id AND c.attempt = a.number
                     AND (c.result IN ('processed', 'delivered', 'not_received') OR c.not_processed))
            END AS processed
  FROM hookd.attempts a;

-- What sending a delivery again would risk, and whether its guarantee then asks for `force`. The
-- event lies between `first` and `last`, which tell the planner its span.
CREATE OR REPLACE FUNCTION hookd.verdict(event uuid, endpoint hookd.endpoints, first uuid, last uuid)
RETURNS TABLE (verdict text, needs_force boolean) LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN endpoint.status = 'deleted' OR v.data IS NULL THEN 'impossible'
                WHEN risk.duplicate THEN 'duplicate'
                WHEN risk.attempts > 0 THEN 'uncertain'
                ELSE 'safe' END,
           risk.attempts > 0 AND (risk.guarded OR r.guarantee <> 'at_least_once')
      FROM (SELECT count(*) AS attempts, bool_or(a.processed) AS duplicate,
                   bool_or(a.guarantee <> 'at_least_once') AS guarded
              FROM hookd.judged_attempts a
             WHERE a.event_id = event AND a.event_id BETWEEN first AND last
               AND a.endpoint_id = endpoint.id AND a.processed IS NOT FALSE) risk
      LEFT JOIN hookd.events v ON v.event_id = event AND v.event_id BETWEEN first AND last
      LEFT JOIN LATERAL hookd.rules(endpoint, v.type) r ON true
$$;

CREATE OR REPLACE FUNCTION hookd.verdict(event uuid, endpoint hookd.endpoints)
RETURNS TABLE (verdict text, needs_force boolean) LANGUAGE sql STABLE AS $$
    SELECT * FROM hookd.verdict(event, endpoint, event, event)
$$;

-- Whoever reopens deliveries takes this first, and decides in a later statement. It is no row lock,
-- so it delays nobody else.
CREATE OR REPLACE FUNCTION hookd.lock_for_reopening(endpoint bigint) RETURNS void LANGUAGE sql AS $$
    SELECT hookd.hold_history();
    SELECT pg_advisory_xact_lock(1752132403, (endpoint % 2147483647)::integer);
$$;

-- Queues these events for an endpoint with a fresh schedule, whether their deliveries were closed or
-- never made, and returns how many. One that is already queued, or has no payload, is passed over.
-- The events must be of one span.
-- For a replay, it records what each delivery was, so that the replay can be withdrawn.
CREATE OR REPLACE FUNCTION hookd.reopen(endpoint bigint, events uuid[], trigger text, replay bigint)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    -- These bounds let the server pass over every partition that cannot hold one of the events.
    first uuid := (SELECT id FROM unnest(events) AS id ORDER BY id LIMIT 1);
    last uuid := (SELECT id FROM unnest(events) AS id ORDER BY id DESC LIMIT 1);
    reopened record;
BEGIN
    IF first IS NULL THEN
        RETURN 0;
    END IF;
    WITH wanted AS (
        SELECT v.event_id, v.tenant, v.type, octet_length(v.data) AS size,
               -- A bulk replay does not bring a scheduled event forward.
               greatest(clock_timestamp(), CASE WHEN replay IS NOT NULL THEN v.deliver_at END) AS due_at,
               hookd.time_paused(e) AS paused, v.ordering_key, v.ordering_position,
               e.ordered AND v.ordering_key IS NOT NULL AS held
          FROM hookd.endpoints e, hookd.events v
         WHERE e.id = endpoint AND v.event_id = ANY (events) AND v.event_id BETWEEN first AND last
           AND v.data IS NOT NULL
           AND (SELECT true FROM hookd.queue q
                 WHERE q.event_id = v.event_id AND q.endpoint_id = endpoint) IS NULL
    ), closed AS (
        DELETE FROM hookd.closed_deliveries c
         WHERE c.event_id = ANY (ARRAY(SELECT event_id FROM wanted)) AND c.endpoint_id = endpoint
           AND c.event_id BETWEEN first AND last
        RETURNING c.*
    ), recorded AS (
        INSERT INTO hookd.replayed_deliveries (replay_id, event_id, endpoint_id, old_time, old_status, old_reason)
        SELECT replay, w.event_id, endpoint, c.closed_at, coalesce(c.status, 'missed'), c.reason
          FROM wanted w LEFT JOIN closed c USING (event_id) WHERE replay IS NOT NULL
    ), queued AS (
        INSERT INTO hookd.queue (event_id, endpoint_id, due_at, window_start, replay_id, replay_ids, size,
                                 attempt_count, schedule_start, last_status_code, tenant, type, trigger,
                                 last_error, result_id, held, held_until, ordering_key, ordering_position)
        SELECT w.event_id, endpoint, CASE WHEN NOT w.held THEN w.due_at END, w.due_at - w.paused, replay,
               CASE WHEN replay IS NOT NULL THEN ARRAY[replay] END, w.size, made.attempts, made.attempts,
               c.last_status_code, w.tenant, w.type, reopen.trigger, c.last_error, c.result_id,
               w.held, CASE WHEN w.held AND w.due_at > clock_timestamp() THEN w.due_at END,
               CASE WHEN w.held THEN w.ordering_key END, CASE WHEN w.held THEN w.ordering_position END
          FROM wanted w LEFT JOIN closed c USING (event_id),
               -- A missed event has attempts if a replay tried it and was then withdrawn.
               LATERAL (SELECT coalesce(c.attempt_count,
                                        (SELECT max(a.number) FROM hookd.attempts a
                                          WHERE a.event_id = w.event_id AND a.event_id BETWEEN first AND last
                                            AND a.endpoint_id = endpoint), 0)
                        OFFSET 0) made (attempts)
        RETURNING tenant, endpoint_id, ordering_key
    ), tallied AS (
        INSERT INTO hookd.tallies (measure, endpoint_ids)
        SELECT 'reopened', array_agg(endpoint_id) FROM queued HAVING count(*) > 0
    )
    SELECT count(*) AS count, min(tenant) AS tenant,
           array_agg(endpoint_id) FILTER (WHERE ordering_key IS NOT NULL) AS endpoints,
           array_agg(ordering_key) FILTER (WHERE ordering_key IS NOT NULL) AS keys
      INTO reopened FROM queued;
    -- A replay paces itself by what is due, so its keys get their leaders at once if they can.
    IF reopened.keys IS NOT NULL THEN
        PERFORM hookd.advance_keys(reopened.endpoints, reopened.keys) WHERE hookd.try_to_lock_keys(reopened.tenant);
    END IF;
    RETURN reopened.count;
END $$;

-- Refuses a person's decision if the delivery has had an attempt since they saw `attempts` of them.
-- The locks keep the count as it is until the transaction ends.
CREATE OR REPLACE FUNCTION hookd.check_attempt_count(event uuid, endpoint bigint, attempts integer)
RETURNS void LANGUAGE plpgsql STRICT AS $$
BEGIN
    PERFORM hookd.lock_for_reopening(endpoint);
    PERFORM FROM hookd.queue WHERE event_id = event AND endpoint_id = endpoint FOR UPDATE;
    PERFORM hookd.refuse(409, 'changed_meanwhile',
                         format('the delivery''s attempt_count is %s, not %s; look at it again',
                                attempt_count, attempts), 'attempt_count')
       FROM hookd.deliveries WHERE event_id = event AND endpoint_id = endpoint AND attempt_count <> attempts;
END $$;

-- Sends one delivery again, at once and with a fresh schedule.
CREATE OR REPLACE FUNCTION hookd.resend(event uuid, endpoint hookd.endpoints, force boolean, note text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    waiting hookd.queue;
    risk record;
BEGIN
    PERFORM hookd.lock_for_reopening(endpoint.id);
    SELECT * INTO waiting FROM hookd.queue WHERE event_id = event AND endpoint_id = endpoint.id
       FOR UPDATE;
    SELECT * INTO risk FROM hookd.verdict(event, endpoint);
    PERFORM CASE
        WHEN endpoint.status IN ('deleted', 'disabled') THEN
            hookd.refuse(409, 'wrong_state', 'the endpoint is ' || endpoint.status)
        WHEN risk.verdict = 'impossible' THEN
            hookd.refuse(409, 'wrong_state', 'the event''s data has been erased')
        WHEN waiting.claim_token IS NOT NULL AND NOT waiting.unresolved THEN
            hookd.refuse(409, 'wrong_state', 'an attempt is in flight; wait for its outcome')
        WHEN risk.needs_force AND NOT force THEN
            hookd.refuse(409, 'force_required', format(
                'the verdict is "%s", so the receiver may process this twice; '
                'send {"force": true} to accept that', risk.verdict))
    END;
    IF waiting.event_id IS NULL THEN
        PERFORM hookd.reopen(endpoint.id, ARRAY[event], 'manual', NULL);
        RETURN;
    END IF;
    IF waiting.unresolved THEN
        INSERT INTO hookd.reconciliations (event_id, endpoint_id, attempt, tenant, kind, result, note)
        VALUES (event, endpoint.id, waiting.attempt_count, waiting.tenant, 'resolution', 'resend', note);
    END IF;
    -- A person's decision outranks the withdrawal of a replay, but not the order of a key.
    UPDATE hookd.queue
       SET due_at = CASE WHEN NOT held THEN clock_timestamp() END, held_until = NULL, window_spent = NULL,
           txid = pg_current_xact_id(), trigger = 'manual',
           replay_ids = hookd.leave_withdrawn(replay_ids, endpoint_id, 'cancelled'),
           window_start = clock_timestamp() - hookd.time_paused(endpoint),
           schedule_start = attempt_count, unresolved = false, stop_reason = NULL, deferred_stop_reason = NULL,
           claim_token = NULL, claimed_at = NULL, lease_until = NULL
     WHERE event_id = event AND endpoint_id = endpoint.id;
END $$;

-- A person's word on an unknown outcome. It overtakes a look-up in flight.
CREATE OR REPLACE FUNCTION hookd.resolve(event uuid, endpoint hookd.endpoints, resolution text, result text, note text)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    waiting hookd.queue;
BEGIN
    PERFORM hookd.lock_for_reopening(endpoint.id);
    SELECT * INTO waiting FROM hookd.queue
     WHERE event_id = event AND endpoint_id = endpoint.id AND unresolved FOR UPDATE;
    IF NOT FOUND THEN
        PERFORM hookd.refuse(409, 'wrong_state', format('the delivery is %s, not needs_reconciliation',
            (SELECT status FROM hookd.deliveries WHERE event_id = event AND endpoint_id = endpoint.id)));
    END IF;
    IF resolution = 'resend' THEN
        PERFORM hookd.resend(event, endpoint, true, note);
        UPDATE hookd.reconciliations c SET not_processed = true
         WHERE c.event_id = event AND c.endpoint_id = endpoint.id AND c.attempt = waiting.attempt_count
           AND c.result = 'resend';
        RETURN;
    END IF;
    INSERT INTO hookd.reconciliations (event_id, endpoint_id, attempt, tenant, kind, result, result_id, note)
    VALUES (event, endpoint.id, waiting.attempt_count, waiting.tenant, 'resolution', resolution, result, note);
    UPDATE hookd.queue
       SET stop_reason = CASE resolution WHEN 'give_up' THEN 'given_up' ELSE 'delivered' END,
           result_id = coalesce(result, result_id), claim_token = NULL, claimed_at = NULL, lease_until = NULL
     WHERE event_id = event AND endpoint_id = endpoint.id;
END $$;
