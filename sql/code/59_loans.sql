-- Lending archived events to background work. A replay walks through a tenant's events in SQL, which cannot
-- reach the archive. So it asks for the next stretch and sleeps, and the daemon that moves history brings
-- that stretch back. The events are moved again later, which ends the loan.

-- How far a walk for the endpoint may go from `low`, asking for a loan if it may not go at all. NULL if it
-- may go all the way to `until`.
CREATE OR REPLACE FUNCTION hookd.borrow(endpoint hookd.endpoints, only_missed boolean, low uuid, until uuid)
RETURNS uuid LANGUAGE plpgsql AS $$
DECLARE
    loan hookd.loans;
BEGIN
    PERFORM FROM hookd.locate(hookd.adjacent_id(low, 1), until, NULL, endpoint.tenant, NULL, NULL);
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    SELECT * INTO loan FROM hookd.loans l
     WHERE l.endpoint_id = endpoint.id AND l.low <= borrow.low AND l.endpoint_version = endpoint.version
       AND l.only_missed = borrow.only_missed AND (l.high > borrow.low OR l.high IS NULL AND l.low = borrow.low)
     ORDER BY l.high DESC NULLS LAST LIMIT 1;
    IF NOT FOUND THEN
        INSERT INTO hookd.loans (endpoint_id, low, until, endpoint_version, only_missed, tenant)
        VALUES (endpoint.id, low, until, endpoint.version, only_missed, endpoint.tenant);
    END IF;
    RETURN coalesce(loan.high, low);
END $$;

-- When work that is due at `due_at` should go on, given that its walk has got to `reached`.
CREATE OR REPLACE FUNCTION hookd.after_loan(owner text, reached uuid, due_at timestamptz) RETURNS timestamptz
LANGUAGE plpgsql AS $$
BEGIN
    RETURN CASE WHEN due_at IS NOT NULL THEN greatest(due_at, (
        SELECT hookd.look_again(asked_at) FROM hookd.loans
         WHERE tenant = owner AND high IS NULL AND low = reached ORDER BY id LIMIT 1)) END;
END $$;

-- Wakes the parts of replays that sleep until this loan is granted. Other work looks again by itself.
CREATE OR REPLACE FUNCTION hookd.wake_borrowers(loan hookd.loans) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE hookd.replay_parts SET due_at = now() WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM hookd.replay_parts
         WHERE endpoint_id = loan.endpoint_id AND reached = loan.low AND due_at > now() AND isfinite(due_at)
           FOR UPDATE SKIP LOCKED));
    PERFORM hookd.wake_tenant(loan.tenant) WHERE FOUND;
END $$;

-- Where a loan can end at most: with the next span that the archive has. Only the session that grants loans
-- changes that, so the end cannot move between looking for the events and granting them.
CREATE OR REPLACE FUNCTION hookd.loan_end(loan hookd.loans) RETURNS uuid LANGUAGE sql STABLE
RETURN least(loan.until, (
    SELECT hookd.first_event_id(hookd.span_start(day::timestamp AT TIME ZONE 'UTC') + interval '8 days')
      FROM hookd.archived_days WHERE newest > loan.low ORDER BY day LIMIT 1));
