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
CREATE INDEX queue_by_replay ON hookd.queue (replay_id, endpoint_id, due_at)
    WHERE replay_id IS NOT NULL;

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

CREATE FUNCTION hookd.tally_queued() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO hookd.tallies (measure, endpoint_ids)
    SELECT CASE WHEN trigger IS NULL THEN 'routed' ELSE 'reopened' END, array_agg(endpoint_id)
      FROM added GROUP BY trigger IS NULL;
    RETURN NULL;
END $$;

CREATE TRIGGER tally_queued AFTER INSERT ON hookd.queue REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION hookd.tally_queued();

-- Only a success removes a row that is still claimed.
CREATE FUNCTION hookd.tally_closed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO hookd.tallies (measure, endpoint_ids)
    SELECT CASE WHEN claim_token IS NULL THEN hookd.status_after(stop_reason) ELSE 'delivered' END,
           array_agg(endpoint_id)
      FROM removed GROUP BY 1
     UNION ALL
    SELECT 'resolved', array_agg(endpoint_id) FROM removed WHERE unresolved HAVING count(*) > 0;
    RETURN NULL;
END $$;

CREATE TRIGGER tally_closed AFTER DELETE ON hookd.queue REFERENCING OLD TABLE AS removed
    FOR EACH STATEMENT EXECUTE FUNCTION hookd.tally_closed();

CREATE TRIGGER tally_unresolved AFTER UPDATE OF unresolved ON hookd.queue FOR EACH ROW
    WHEN (NEW.unresolved AND NOT OLD.unresolved) EXECUTE FUNCTION hookd.tally_row('unresolved');
CREATE TRIGGER tally_resolved AFTER UPDATE OF unresolved ON hookd.queue FOR EACH ROW
    WHEN (OLD.unresolved AND NOT NEW.unresolved) EXECUTE FUNCTION hookd.tally_row('resolved');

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

-- Stops up to `most` of its deliveries at once, and leaves the rest to its owner.
CREATE FUNCTION hookd.delete_endpoint(endpoint bigint, most integer) RETURNS void LANGUAGE sql AS $$
    UPDATE hookd.endpoints
       SET status = 'deleted', secret = NULL, old_secrets = NULL, headers = NULL, url_credentials = NULL,
           reconcile_credentials = NULL, email = NULL, metadata = NULL, updated_at = now()
     WHERE id = endpoint;
    SELECT hookd.drain(endpoint, most);
$$;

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
