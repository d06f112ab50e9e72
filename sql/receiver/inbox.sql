-- An inbox for a receiver of webhooks, to install in the receiver's own database (PostgreSQL 14 or
-- later). It makes each event's effect happen once, and answers hookd's look-ups truthfully.
--
--     BEGIN;
--     SELECT * FROM webhook_inbox_accept(webhook-id, hookd-attempt);
--     -- only if that says 'new':
--     INSERT INTO charges ...;
--     SELECT webhook_inbox_set_result(webhook-id, 'ch_42');
--     COMMIT;
--
-- Everything rests on the event's one row. Whoever writes it first holds it until they commit, so a
-- second copy waits for the first, and a look-up never overlooks a handler that is still running.
-- Attempts are numbered for each endpoint: give each endpoint an inbox in a schema of its own.

CREATE TABLE webhook_inbox (
    event_id        text PRIMARY KEY,
    processed       boolean NOT NULL,
    result_id       text,
    refused_through integer NOT NULL DEFAULT 0, -- attempts up to this were reported as not received
    updated_at      timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON webhook_inbox (updated_at);

-- Call this first, in the transaction that makes the effect. The status is:
--   new        make the effect, commit, then answer 2xx
--   duplicate  the effect was made before: answer 2xx
--   refused    a look-up was told that this attempt never arrived: make no effect, and answer 409
CREATE FUNCTION webhook_inbox_accept(event text, attempt integer, OUT status text, OUT result_id text)
LANGUAGE plpgsql AS $$
BEGIN
    IF attempt IS NULL OR attempt < 1 THEN
        RAISE invalid_parameter_value USING MESSAGE = 'attempt must be the header hookd-attempt, from 1';
    END IF;
    -- This locks the row even when it changes nothing.
    INSERT INTO webhook_inbox AS inbox (event_id, processed) VALUES (event, true)
        ON CONFLICT (event_id) DO UPDATE SET processed = true, updated_at = now()
     WHERE NOT inbox.processed AND attempt > inbox.refused_through;
    IF FOUND THEN
        status := 'new';
        RETURN;
    END IF;
    SELECT CASE WHEN inbox.processed THEN 'duplicate' ELSE 'refused' END, inbox.result_id
      INTO status, result_id FROM webhook_inbox inbox WHERE inbox.event_id = event;
END $$;

-- Optional: names the effect, for duplicates and look-ups to repeat.
CREATE FUNCTION webhook_inbox_set_result(event text, result text) RETURNS void LANGUAGE sql AS $$
    UPDATE webhook_inbox SET result_id = result WHERE event_id = event
$$;

-- Gives the body of the answer to a look-up. Commit before sending it: 'not_received' is a promise,
-- and the row is what keeps it.
--
-- A handler that has accepted the event and is still running may yet commit or roll back. This waits
-- a moment for it, and then says 'processing', after which hookd asks again.
CREATE FUNCTION webhook_inbox_look_up(event text, attempt integer) RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    known webhook_inbox;
BEGIN
    INSERT INTO webhook_inbox AS inbox (event_id, processed, refused_through) VALUES (event, false, attempt)
        ON CONFLICT (event_id) DO UPDATE
       SET refused_through = greatest(inbox.refused_through, attempt), updated_at = now()
    RETURNING * INTO known;
    RETURN CASE WHEN known.processed THEN json_build_object('status', 'processed', 'result_id', known.result_id)
                ELSE json_build_object('status', 'not_received') END;
EXCEPTION WHEN lock_not_available THEN
    RETURN json_build_object('status', 'processing');
END $$ SET lock_timeout = '500ms';

-- Forgets up to `most` events, and returns how many; repeat it until that is 0. A forgotten event is
-- new again, to a replay and to a look-up, so keep them for as long as hookd may send or ask.
CREATE FUNCTION webhook_inbox_prune(keep interval, most integer DEFAULT 10000) RETURNS integer
LANGUAGE sql AS $$
    WITH gone AS (
        DELETE FROM webhook_inbox
         WHERE event_id IN (SELECT event_id FROM webhook_inbox WHERE updated_at < now() - keep
                             ORDER BY updated_at LIMIT most FOR UPDATE SKIP LOCKED)
        RETURNING 1
    )
    SELECT count(*)::integer FROM gone
$$;
