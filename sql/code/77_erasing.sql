-- The stages of an erasure that remove something, in their order. 76_erasures.sql runs them.
--
-- Each does a bounded amount, starting from the erasure's `reached`. It gives the next `reached`, or NULL
-- when it is complete. One that needs no bookmark gives the empty text while it finds something.

-- The deletion has taken all but a key whose making it could not yet see.
CREATE OR REPLACE FUNCTION hookd.erase_keys(e hookd.erasures) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM hookd.keys WHERE id = ANY (ARRAY(
        SELECT id FROM hookd.keys WHERE tenant = e.tenant AND hookd.covers(e, id) LIMIT 1000));
    RETURN CASE WHEN FOUND THEN '' END;
END $$;

-- A replay or a purge may have a part for each of 1,000 endpoints. What it leaves to follow-ups is only ids.
CREATE OR REPLACE FUNCTION hookd.erase_replays(e hookd.erasures) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM hookd.replays WHERE id = ANY (ARRAY(
        SELECT id FROM hookd.replays WHERE tenant = e.tenant AND hookd.covers(e, id) LIMIT 5));
    RETURN CASE WHEN FOUND THEN '' END;
END $$;

CREATE OR REPLACE FUNCTION hookd.erase_drills(e hookd.erasures) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM hookd.drills WHERE id = ANY (ARRAY(
        SELECT id FROM hookd.drills WHERE tenant = e.tenant AND hookd.covers(e, id) LIMIT 10));
    RETURN CASE WHEN FOUND THEN '' END;
END $$;

-- Deletes the rows of the first 500 or so deliveries that these events have in a table. Gives the event at
-- which it stopped, or NULL if no row is left.
CREATE OR REPLACE FUNCTION hookd.delete_rows_of(events uuid[], name text) RETURNS uuid LANGUAGE plpgsql AS $$
DECLARE
    of_events constant text := 'event_id = ANY ((SELECT $1)::uuid[]) AND event_id BETWEEN $2 AND $3';
    chosen constant text := of_events || ' AND (event_id < $3 OR $4 IS NULL OR endpoint_id <= $4)';
    last uuid := events[cardinality(events)];
    edge record;
BEGIN
    EXECUTE format('SELECT event_id, endpoint_id FROM hookd.%I WHERE %s ORDER BY 1, 2 OFFSET 500 LIMIT 1', name, of_events)
       INTO edge USING events, events[1], last;
    last := coalesce(edge.event_id, last);
    -- A claimed row that is deleted counts as a success. Without its claim, a request's result changes nothing.
    IF name = 'queue' THEN
        EXECUTE 'UPDATE hookd.queue SET claim_token = NULL, claimed_at = NULL, lease_until = NULL '
                'WHERE claim_token IS NOT NULL AND ' || chosen
          USING events, events[1], last, edge.endpoint_id;
    END IF;
    EXECUTE format('DELETE FROM hookd.%I WHERE %s', name, chosen) USING events, events[1], last, edge.endpoint_id;
    RETURN edge.event_id;
END $$;

-- Deletes events, which are in order and of one span, with all that belongs to them. Gives those that it had
-- to leave for another step. The queue goes first, since only its rows lead to new ones in the other tables.
CREATE OR REPLACE FUNCTION hookd.erase_events(events uuid[]) RETURNS uuid[] LANGUAGE plpgsql AS $$
DECLARE
    whole uuid[] := events;
    name text;
    edge uuid;
BEGIN
    FOREACH name IN ARRAY '{queue, closed_deliveries, attempts, reconciliations}'::text[] LOOP
        EXIT WHEN whole = '{}';
        edge := hookd.delete_rows_of(whole, name);
        whole := coalesce(whole[:array_position(whole, edge) - 1], whole);
    END LOOP;
    IF whole <> '{}' THEN
        DELETE FROM hookd.drills WHERE event_id = ANY (whole);
        DELETE FROM hookd.events
         WHERE event_id = ANY ((SELECT whole)::uuid[]) AND event_id BETWEEN whole[1] AND whole[cardinality(whole)];
    END IF;
    RETURN events[cardinality(whole) + 1:];
END $$;

-- A step takes 400 events, or 4 MiB of their data.
CREATE OR REPLACE FUNCTION hookd.erase_own_events(INOUT e hookd.erasures) LANGUAGE plpgsql AS $$
DECLARE
    last constant uuid := hookd.first_event_id(e.until);
    low constant uuid := coalesce(e.reached::uuid, hookd.first_event_id(e.since));
    high constant uuid := least(last, hookd.span_end(low));
    events uuid[];
    erased integer;
BEGIN
    PERFORM hookd.hold_history();
    events := ARRAY(
        SELECT event_id
          FROM (SELECT event_id, sum(size) OVER (ORDER BY event_id) - size AS bytes_before
                  FROM (SELECT event_id, coalesce(pg_column_size(data), 0) AS size FROM hookd.events
                         WHERE tenant = e.tenant AND event_id > low AND event_id < high
                         ORDER BY event_id LIMIT 400) sized) summed
         WHERE bytes_before < 4 << 20 ORDER BY event_id);
    erased := cardinality(events) - cardinality(hookd.erase_events(events));
    e.events := e.events + erased;
    e.reached := CASE WHEN events = '{}' THEN nullif(high, last) ELSE coalesce(events[erased], low) END;
END $$;

-- A key may outlive its event, so these are found by themselves.
CREATE OR REPLACE FUNCTION hookd.erase_idempotency_keys(e hookd.erasures) RETURNS text LANGUAGE sql AS $$
    WITH slice AS MATERIALIZED (
        SELECT ctid AS place, key, event_id FROM hookd.idempotency_keys
         WHERE tenant = e.tenant AND key > coalesce(e.reached, '') ORDER BY key LIMIT 2000
    ), erased AS (
        DELETE FROM hookd.idempotency_keys
         WHERE tenant = e.tenant
           AND key = ANY (ARRAY(SELECT key FROM slice WHERE hookd.accepted_within(event_id, e.since, e.until)))
           AND hookd.accepted_within(event_id, e.since, e.until)
    )
    SELECT max(key) FROM slice
$$;

-- An answer is sealed, but a repeat of its request would open it.
CREATE OR REPLACE FUNCTION hookd.erase_answers(e hookd.erasures) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM hookd.answers WHERE hash = ANY (ARRAY(
        SELECT hash FROM hookd.answers WHERE tenant = e.tenant AND hookd.covers(e, claim) LIMIT 500));
    RETURN CASE WHEN FOUND THEN '' END;
END $$;

-- Reconciliations stay here when their event is archived. They are few, and have no index by tenant, so all are looked at.
CREATE OR REPLACE FUNCTION hookd.erase_reconciliations(e hookd.erasures) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    low constant uuid := coalesce(e.reached::uuid, hookd.first_event_id(e.since));
    last constant uuid := hookd.first_event_id(e.until);
    high constant uuid := (SELECT event_id FROM hookd.reconciliations WHERE event_id > low AND event_id < last
                            ORDER BY event_id OFFSET 2000 LIMIT 1);
BEGIN
    DELETE FROM hookd.reconciliations WHERE event_id > low AND event_id <= coalesce(high, last) AND tenant = e.tenant;
    RETURN high;
END $$;

-- Leaves nothing of deleted endpoints but their ids. An application's old snapshot may still route an event to
-- one, and only a row lets the owner close that delivery. The rows are made anew, so that no column is
-- overlooked, and what refers to them by a foreign key goes too. Retention removes them later.
CREATE OR REPLACE FUNCTION hookd.blank_endpoints(ids bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    gone hookd.endpoints[];
BEGIN
    DELETE FROM hookd.endpoint_health WHERE endpoint_id = ANY (ids);
    WITH deleted AS (DELETE FROM hookd.endpoints e WHERE id = ANY (ids) RETURNING e)
    SELECT array_agg(e) INTO gone FROM deleted;
    INSERT INTO hookd.endpoints (id, tenant, status, url, format, signature, send_fingerprint, auto_replay,
                                 disable_on_410, version, created_at, updated_at)
    SELECT id, tenant, 'deleted', '', 'envelope', 'standard', false, false, false, version + 1, created_at, updated_at
      FROM unnest(gone);
    UPDATE hookd.endpoint_health SET epoch = -1 WHERE endpoint_id = ANY (ids);
END $$;

-- That epoch marks a blank endpoint. A request that was still in flight, on a daemon of any version, must
-- leave no error in its health and no alert about it.
CREATE OR REPLACE FUNCTION hookd.ignore_blank_endpoint() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT epoch < 0 FROM hookd.endpoint_health WHERE endpoint_id = NEW.endpoint_id) THEN
        RETURN NULL;
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER ignore_blank BEFORE UPDATE ON hookd.endpoint_health FOR EACH ROW
    WHEN (OLD.epoch < 0) EXECUTE FUNCTION hookd.ignore_blank_endpoint();
CREATE TRIGGER ignore_blank BEFORE INSERT ON hookd.notices FOR EACH ROW EXECUTE FUNCTION hookd.ignore_blank_endpoint();

CREATE OR REPLACE FUNCTION hookd.erase_endpoints(e hookd.erasures) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    ids constant bigint[] := ARRAY(
        SELECT id FROM hookd.endpoints
         WHERE tenant = e.tenant AND status = 'deleted' AND hookd.covers(e, id) AND id > coalesce(e.reached::bigint, 0)
         ORDER BY id LIMIT 20);
    name text;
    deleted integer;
BEGIN
    IF ids = '{}' THEN
        RETURN NULL;
    END IF;
    -- This keeps the alerts' job from making an event or a mail of the endpoints meanwhile.
    PERFORM pg_advisory_xact_lock(1752132411, 0);
    FOREACH name IN ARRAY '{endpoint_revisions, pull_leases, outages, lags, notices, gathered, untold}'::text[] LOOP
        EXECUTE format('DELETE FROM hookd.%1$I WHERE ctid = ANY (ARRAY('
                       'SELECT ctid FROM hookd.%1$I WHERE endpoint_id = ANY ($1) LIMIT 1000))', name) USING ids;
        GET DIAGNOSTICS deleted = ROW_COUNT;
        IF deleted = 1000 THEN
            RETURN coalesce(e.reached, '0');
        END IF;
        IF name = 'endpoint_revisions' THEN
            PERFORM hookd.blank_endpoints(ids);
        END IF;
    END LOOP;
    RETURN ids[cardinality(ids)];
END $$;

-- An address may look after several tenants, so a mail loses only what hookd.describe() wrote of this one.
-- It is deleted if no other endpoint is left in it.
CREATE OR REPLACE FUNCTION hookd.erase_from_mail(e hookd.erasures, mail hookd.outbox) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    section constant text := '(This endpoint [^\n]*\n\n(?:  [^\n]*\n)*  Endpoint: +(\S+)\n(?:  [^\n]*\n)*\n)';
    part text[];
    rest text := mail.body;
BEGIN
    FOR part IN SELECT regexp_matches(mail.body, section, 'g') LOOP
        IF EXISTS (SELECT FROM hookd.endpoints
                    WHERE id = hookd.read_endpoint_id(part[2]) AND tenant = e.tenant AND hookd.covers(e, id)) THEN
            rest := replace(rest, part[1], '');
        END IF;
    END LOOP;
    IF rest <> mail.body AND rest ~ section THEN
        UPDATE hookd.outbox SET body = rest WHERE id = mail.id;
    ELSIF rest <> mail.body THEN
        DELETE FROM hookd.outbox WHERE id = mail.id;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION hookd.erase_mail(e hookd.erasures) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    deadline constant timestamptz := hookd.end_of_slice();
    mail hookd.outbox;
BEGIN
    FOR mail IN SELECT * FROM hookd.outbox WHERE id > coalesce(e.reached::bigint, 0) ORDER BY id LIMIT 200 LOOP
        PERFORM hookd.erase_from_mail(e, mail) WHERE strpos(mail.body, hookd.one_line(e.tenant)) > 0;
        EXIT WHEN clock_timestamp() > deadline;
    END LOOP;
    IF mail.id IS NULL THEN
        -- An address stays if others' news waits for it, or a later tenant has it. 0.1.0 recorded no tenant.
        DELETE FROM hookd.inboxes i
         WHERE coalesce(tenant = e.tenant, true) AND NOT EXISTS (
               SELECT FROM hookd.untold WHERE recipient = i.recipient
                UNION ALL SELECT FROM hookd.tenants WHERE tenant = e.tenant AND email = i.recipient
                UNION ALL SELECT FROM hookd.endpoints WHERE tenant = e.tenant AND status <> 'deleted' AND email = i.recipient);
    END IF;
    RETURN mail.id;
END $$;

-- An alert is an event of the reserved tenant. It may outlive its endpoint's row, so its data decides, as
-- hookd.alert_data() wrote it. A quote within a value is escaped, so no other tenant's text can match.
CREATE OR REPLACE FUNCTION hookd.erase_alerts(e hookd.erasures) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    about constant bytea := convert_to('"tenant" : ' || to_json(e.tenant), 'UTF8');
    low constant uuid := coalesce(e.reached::uuid, hookd.first_event_id(e.since));
    high constant uuid := hookd.span_end(low);
    alerts uuid[];
    last uuid;
    unfinished uuid[];
BEGIN
    PERFORM hookd.hold_history();
    SELECT coalesce(array_agg(event_id ORDER BY event_id) FILTER (WHERE is_about), '{}'),
           CASE WHEN count(*) = 500 THEN max(event_id::text COLLATE "C")::uuid END
      INTO alerts, last
      FROM (SELECT event_id, hookd.within(reference, hookd.show_id('ep', hookd.first_id(e.since)),
                                          hookd.show_id('ep', hookd.first_id(e.until)))
                             AND position(about IN data) > 0 AS is_about
              FROM hookd.events WHERE tenant = 'hookd' AND event_id > low AND hookd.within(event_id, NULL, high)
             ORDER BY event_id LIMIT 500) slice;
    unfinished := hookd.erase_events(alerts);
    RETURN CASE WHEN unfinished <> '{}' THEN low ELSE coalesce(last, high) END;
END $$;

-- Whether an audit entry's actor is known to be the operator's, rather than one of a tenant's keys or links.
CREATE OR REPLACE FUNCTION hookd.is_operators(key bigint) RETURNS boolean LANGUAGE sql STABLE
RETURN key IS NULL OR EXISTS (SELECT FROM hookd.keys WHERE id = key AND tenant IS NULL)
    OR EXISTS (SELECT FROM hookd.audit WHERE object = hookd.show_id('key', key) AND tenant IS NULL);

-- The entries stay, and say who did what to which id. The values that were given go, and so do the names of the
-- tenant's own keys, and any other name by which the request knew its object.
CREATE OR REPLACE FUNCTION hookd.erase_audit_details(e hookd.erasures) RETURNS text LANGUAGE sql AS $$
    WITH slice AS MATERIALIZED (
        SELECT id, id < hookd.first_id(e.until)
                   OR hookd.is_about_former_tenant(a, e.until) AND coalesce(key_id < e.id, true) AS is_covered
          FROM hookd.audit a
         WHERE tenant = e.tenant AND id > coalesce(e.reached::bigint, hookd.first_id(e.since)) ORDER BY id LIMIT 200
    ), erased AS (
        UPDATE hookd.audit
           SET fields = CASE WHEN fields->>'erasure_id' IS NULL THEN '{}' ELSE fields END,
               key_name = CASE WHEN hookd.is_operators(key_id) THEN key_name ELSE '********' END,
               object = CASE WHEN object !~* '^([a-z]{2,3}_[0-9a-f]{16,}|[-0-9a-f]{32,36})$' THEN tenant ELSE object END
         WHERE id = ANY (ARRAY(SELECT id FROM slice WHERE is_covered))
    )
    SELECT max(id)::text FROM slice
$$;
