-- Unfinished deliveries. A delivery is in exactly one of hookd.queue and hookd.closed_deliveries.

CREATE TABLE hookd.queue (
    event_id         uuid NOT NULL,
    endpoint_id      bigint NOT NULL,
    -- When to send, or to ask the receiver if `unresolved`; NULL waits for a person.
    due_at           timestamptz,
    -- Dispatchers find work by this. Every write that makes a row claimable must set it.
    txid             xid8 NOT NULL DEFAULT pg_current_xact_id(),
    -- When it first fell due, on a clock that stops while the endpoint is paused.
    window_start     timestamptz NOT NULL,
    -- The claim. No column that a claim writes may be indexed: that keeps it a HOT update.
    claim_token      bigint,
    claimed_at       timestamptz,
    lease_until      timestamptz,
    replay_id        bigint,                     -- until its first attempt
    size             integer NOT NULL,           -- of the payload
    attempt_count    integer NOT NULL DEFAULT 0, -- recorded ones, so not one in flight
    schedule_start   integer NOT NULL DEFAULT 0, -- attempt_count when it was last reopened
    lookup_count     integer NOT NULL DEFAULT 0,
    sent_revision    integer,
    last_status_code integer,
    unresolved       boolean NOT NULL DEFAULT false,
    erased           boolean NOT NULL DEFAULT false, -- so a reply still to come is not stored
    tenant           text COLLATE "C" NOT NULL,
    type             text COLLATE "C" NOT NULL,
    trigger          text,                       -- of the next attempt, if not 'scheduled'
    sent_guarantee   text,
    last_error       text,
    result_id        text,
    -- Setting this closes the delivery: see hookd.close_stopped().
    stop_reason      text,
    PRIMARY KEY (event_id, endpoint_id),
    CONSTRAINT claim_is_whole CHECK (num_nulls(claim_token, claimed_at, lease_until) IN (0, 3)),
    CONSTRAINT only_unresolved_waits_for_ever CHECK (due_at IS NOT NULL OR unresolved)
) WITH (fillfactor = 38, vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0,
        autovacuum_vacuum_threshold = 50000, autovacuum_vacuum_cost_delay = 0);

-- The table swings between empty and huge, so its statistics are often wrong. "IS NOT NULL" hides an
-- index from queries that do not mention the column, which leaves a look-up by key no bad plan.
-- A join is not safe even so: look each row up in a subquery, and change it by its ctid.
CREATE INDEX queue_claim ON hookd.queue (endpoint_id, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX queue_discover ON hookd.queue (txid);
CREATE INDEX queue_by_endpoint ON hookd.queue (endpoint_id, event_id);
CREATE INDEX queue_by_tenant ON hookd.queue (tenant, event_id, endpoint_id) WHERE tenant IS NOT NULL;
CREATE INDEX queue_unresolved ON hookd.queue (event_id, endpoint_id) WHERE unresolved;
CREATE INDEX queue_by_replay ON hookd.queue (replay_id, endpoint_id, due_at) WHERE replay_id IS NOT NULL;

CREATE FUNCTION hookd.status_after(stop_reason text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN stop_reason = 'delivered' THEN 'delivered'
            WHEN stop_reason IN ('exhausted', 'expired', 'at_most_once', 'endpoint_disabled', 'given_up')
            THEN 'dead' ELSE 'cancelled' END;

-- Moves stopped rows to the history. A claimed row stays until its claim is settled, so that whoever
-- stops a delivery cannot lose the result of a request in flight.
CREATE FUNCTION hookd.close_stopped() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM changed WHERE stop_reason IS NOT NULL AND claim_token IS NULL) THEN
        WITH gone AS (
            DELETE FROM hookd.queue q WHERE q.ctid = ANY (ARRAY(
                SELECT (SELECT ctid FROM hookd.queue WHERE event_id = c.event_id AND endpoint_id = c.endpoint_id)
                  FROM changed c WHERE c.stop_reason IS NOT NULL AND c.claim_token IS NULL))
            RETURNING q.*, hookd.status_after(q.stop_reason) AS status
        ), noted AS (
            INSERT INTO hookd.notices (endpoint_id, type, count, event_ids, last_error)
            SELECT endpoint_id, 'delivery.dead', count(*), (array_agg(event_id))[:10], max(last_error)
              FROM gone WHERE status = 'dead' GROUP BY endpoint_id
        )
        INSERT INTO hookd.closed_deliveries
               (event_id, endpoint_id, closed_at, attempt_count, last_status_code, kept, tenant, type,
                status, reason, last_error, result_id)
        SELECT event_id, endpoint_id, now(), attempt_count, last_status_code,
               status = 'dead' OR NOT event_id <@ (SELECT ids FROM hookd.partitioned), tenant, type,
               status, nullif(stop_reason, 'delivered'), last_error, result_id
          FROM gone
            ON CONFLICT DO NOTHING;
    END IF;
    RETURN NULL;
END $$ SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off;

CREATE TRIGGER close_stopped AFTER UPDATE ON hookd.queue REFERENCING NEW TABLE AS changed
    FOR EACH STATEMENT EXECUTE FUNCTION hookd.close_stopped();

CREATE FUNCTION hookd.expiry(window_start timestamptz, endpoint hookd.endpoints, retry_window interval)
RETURNS timestamptz LANGUAGE sql STABLE
RETURN window_start + hookd.time_paused(endpoint) + retry_window;

-- A claim asks these of few of its rows. As PL/pgSQL they add nothing to the cost of starting it.
CREATE FUNCTION hookd.has_expired(endpoint bigint, type text, window_start timestamptz) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT hookd.expiry(window_start, e, r.retry_window) <= now()
              FROM hookd.endpoints e, LATERAL hookd.rules(e, type) r WHERE e.id = endpoint);
END $$;

-- Only the receiver that an attempt was sent to can say what became of it.
CREATE FUNCTION hookd.can_look_up(endpoint bigint, sent_revision integer) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM hookd.endpoints e JOIN hookd.endpoint_revisions r ON r.endpoint_id = e.id
                    WHERE e.id = endpoint AND e.reconcile_url IS NOT NULL
                      AND r.revision = sent_revision AND r.url = e.url);
END $$;

CREATE FUNCTION hookd.jitter(gap interval) RETURNS interval LANGUAGE sql VOLATILE
RETURN make_interval(secs => date_part('epoch', gap) * (0.8 + 0.4 * random()));

-- Stops up to `most` deliveries of an endpoint that is disabled or deleted; the endpoint's owner
-- repeats this until none is left. Disabling leaves an unknown outcome up for review.
CREATE FUNCTION hookd.drain(endpoint bigint, most integer) RETURNS void LANGUAGE sql AS $$
    UPDATE hookd.queue q
       SET stop_reason = CASE WHEN found.status = 'deleted' THEN 'endpoint_deleted'
                              WHEN NOT q.unresolved THEN 'endpoint_disabled' END,
           due_at = CASE WHEN NOT q.unresolved THEN q.due_at END
      FROM (SELECT w.*, e.status
              FROM hookd.endpoints e,
                   LATERAL (SELECT ctid AS place FROM hookd.queue
                             WHERE endpoint_id = e.id AND due_at IS NOT NULL AND stop_reason IS NULL
                             ORDER BY due_at LIMIT most FOR UPDATE SKIP LOCKED) w
             WHERE e.id = endpoint AND e.status IN ('disabled', 'deleted')) found
     WHERE q.ctid = found.place
$$ SET enable_sort = off SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off;

-- A change may let an endpoint's unknown outcomes be looked up, or need them cancelled. The owner
-- parks again those for which it does neither.
CREATE FUNCTION hookd.wake_unresolved() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE hookd.queue SET due_at = clock_timestamp(), txid = pg_current_xact_id()
     WHERE endpoint_id = NEW.id AND unresolved AND due_at IS NULL;
    RETURN NULL;
END $$;

CREATE TRIGGER wake_unresolved AFTER UPDATE ON hookd.endpoints FOR EACH ROW
    WHEN ((OLD.status, OLD.url, OLD.reconcile_url) IS DISTINCT FROM
          (NEW.status, NEW.url, NEW.reconcile_url))
    EXECUTE FUNCTION hookd.wake_unresolved();

-- Every delivery, wherever it is.
CREATE VIEW hookd.deliveries AS
SELECT event_id, endpoint_id, tenant, type, true AS open, unresolved,
       CASE WHEN unresolved THEN 'needs_reconciliation'
            WHEN claim_token IS NULL THEN 'pending' ELSE 'claimed' END AS status,
       attempt_count, CASE WHEN claim_token IS NULL AND NOT unresolved THEN due_at END AS next_attempt_at,
       NULL::text AS reason, result_id, last_status_code, last_error, NULL::timestamptz AS closed_at
  FROM hookd.queue
 UNION ALL
SELECT event_id, endpoint_id, tenant, type, false, false, status, attempt_count, NULL, reason, result_id,
       last_status_code, last_error, closed_at
  FROM hookd.closed_deliveries;

-- Each attempt, with whether the receiver acted on it: by its outcome, or by what was learnt later.
-- `processed` is NULL where nobody knows.
CREATE VIEW hookd.judged_attempts AS
SELECT a.event_id, a.endpoint_id, a.number, a.started_at, a.revision, a.guarantee, a.outcome, a.error,
       a.status_code,
       CASE WHEN a.outcome = 'succeeded' THEN true
            WHEN a.outcome = 'failed' THEN false
            ELSE (SELECT bool_or(c.result <> 'not_received') FROM hookd.reconciliations c
                   WHERE c.event_id = a.event_id AND c.endpoint_id = a.endpoint_id AND c.attempt = a.number
                     AND c.result IN ('processed', 'delivered', 'not_received')) END AS processed
  FROM hookd.attempts a;

-- What sending a delivery again would risk, and whether its guarantee then asks for `force`.
CREATE FUNCTION hookd.verdict(event uuid, endpoint hookd.endpoints)
RETURNS TABLE (verdict text, needs_force boolean) LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN endpoint.status = 'deleted' OR v.data IS NULL THEN 'impossible'
                WHEN risk.duplicate THEN 'duplicate'
                WHEN risk.attempts > 0 THEN 'uncertain'
                ELSE 'safe' END,
           risk.attempts > 0 AND (risk.guarded OR r.guarantee <> 'at_least_once')
      FROM (SELECT count(*) AS attempts, bool_or(a.processed) AS duplicate,
                   bool_or(a.guarantee <> 'at_least_once') AS guarded
              FROM hookd.judged_attempts a
             WHERE a.event_id = event AND a.endpoint_id = endpoint.id AND a.processed IS NOT FALSE) risk
      LEFT JOIN hookd.events v ON v.event_id = event
      LEFT JOIN LATERAL hookd.rules(endpoint, v.type) r ON true
$$;

-- Whoever reopens deliveries takes this first, and decides in a later statement. It is no row lock,
-- so it delays nobody else.
CREATE FUNCTION hookd.lock_for_reopening(endpoint bigint) RETURNS void LANGUAGE sql AS $$
    SELECT hookd.hold_history();
    SELECT pg_advisory_xact_lock(1752132403, (endpoint % 2147483647)::integer);
$$;

-- Queues these events for an endpoint with a fresh schedule, whether their deliveries were closed or
-- never made, and returns how many. One that is already queued, or has no payload, is passed over.
CREATE FUNCTION hookd.reopen(endpoint bigint, events uuid[], trigger text, replay bigint)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    -- These bounds let the server pass over every partition that cannot hold one of the events.
    first uuid := (SELECT id FROM unnest(events) AS id ORDER BY id LIMIT 1);
    last uuid := (SELECT id FROM unnest(events) AS id ORDER BY id DESC LIMIT 1);
    reopened integer;
BEGIN
    WITH wanted AS (
        SELECT v.event_id, v.tenant, v.type, octet_length(v.data) AS size,
               -- A bulk replay does not bring a scheduled event forward.
               greatest(clock_timestamp(), CASE WHEN replay IS NOT NULL THEN v.deliver_at END) AS due_at,
               hookd.time_paused(e) AS paused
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
    ), queued AS (
        INSERT INTO hookd.queue (event_id, endpoint_id, due_at, window_start, replay_id, size,
                                 attempt_count, schedule_start, last_status_code, tenant, type, trigger,
                                 last_error, result_id)
        SELECT w.event_id, endpoint, w.due_at, w.due_at - w.paused, replay, w.size,
               coalesce(c.attempt_count, 0), coalesce(c.attempt_count, 0), c.last_status_code,
               w.tenant, w.type, reopen.trigger, c.last_error, c.result_id
          FROM wanted w LEFT JOIN closed c USING (event_id)
        RETURNING 1
    )
    SELECT count(*) INTO reopened FROM queued;
    RETURN reopened;
END $$;

-- Sends one delivery again, at once and with a fresh schedule.
CREATE FUNCTION hookd.resend(event uuid, endpoint hookd.endpoints, force boolean, note text DEFAULT NULL)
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
    UPDATE hookd.queue
       SET due_at = clock_timestamp(), txid = pg_current_xact_id(), trigger = 'manual',
           window_start = clock_timestamp() - hookd.time_paused(endpoint),
           schedule_start = attempt_count, unresolved = false, stop_reason = NULL,
           claim_token = NULL, claimed_at = NULL, lease_until = NULL
     WHERE event_id = event AND endpoint_id = endpoint.id;
END $$;

-- A person's word on an unknown outcome. It overtakes a look-up in flight.
CREATE FUNCTION hookd.resolve(event uuid, endpoint hookd.endpoints, resolution text, result text, note text)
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
        RETURN;
    END IF;
    INSERT INTO hookd.reconciliations (event_id, endpoint_id, attempt, tenant, kind, result, result_id, note)
    VALUES (event, endpoint.id, waiting.attempt_count, waiting.tenant, 'resolution', resolution, result, note);
    UPDATE hookd.queue
       SET stop_reason = CASE resolution WHEN 'give_up' THEN 'given_up' ELSE 'delivered' END,
           result_id = coalesce(result, result_id), claim_token = NULL, claimed_at = NULL, lease_until = NULL
     WHERE event_id = event AND endpoint_id = endpoint.id;
END $$;

-- Stops up to `most` of its deliveries at once, and leaves the rest to its owner.
CREATE FUNCTION hookd.delete_endpoint(endpoint bigint, most integer) RETURNS void LANGUAGE sql AS $$
    UPDATE hookd.endpoints
       SET status = 'deleted', secret = NULL, old_secrets = NULL, headers = NULL, url_credentials = NULL,
           reconcile_credentials = NULL, email = NULL, metadata = NULL, updated_at = now()
     WHERE id = endpoint;
    SELECT hookd.drain(endpoint, most);
$$;
