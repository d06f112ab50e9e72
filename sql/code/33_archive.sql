-- Reading history that has moved to the archive.
--
-- The archive answers no question itself. A transaction that needs archived events is lent them: it inserts
-- them into the usual tables, and then runs its usual queries. A read is rolled back afterwards. A change
-- commits, and so brings its events back until they are moved again.
--
-- An event is here whole or not at all. If it is in both databases, this one's copy counts.

CREATE OR REPLACE FUNCTION hookd.archive_tick(moment timestamptz) RETURNS integer LANGUAGE sql IMMUTABLE STRICT
RETURN floor(extract(epoch FROM least(greatest(moment, 'epoch'), '2200-01-01Z') AT TIME ZONE 'UTC') / 4);

-- Says whether a transaction needs the archive for the events from `first` to `last`, and where to look. It
-- gives no row if this database has all that the transaction could see. Any argument may be NULL.
--
-- `lent` is the `copies` that an earlier call gave, if the transaction is about to be lent what was found. That
-- is enough unless a later copy's originals have been dropped: what was found may then be incomplete or outdated.
CREATE OR REPLACE FUNCTION hookd.locate(first uuid, last uuid, scope text, owner text, endpoint bigint, lent bigint,
                                        attempted_since timestamptz DEFAULT NULL)
RETURNS TABLE (source uuid, copies bigint, tenant text, hidden_tenant text, lowest uuid, highest uuid,
               low_tick integer, high_tick integer)
LANGUAGE plpgsql AS $$
DECLARE
    archive hookd.archive;
BEGIN
    IF NOT EXISTS (SELECT FROM hookd.archive) THEN
        RETURN;
    END IF;
    PERFORM hookd.hold_history();
    SELECT * INTO archive FROM hookd.archive;
    tenant := coalesce(owner, (SELECT e.tenant FROM hookd.endpoints e WHERE e.id = endpoint), nullif(scope, ''));
    IF lent >= archive.drops OR NOT hookd.visible(tenant, scope) THEN
        RETURN;
    END IF;
    lowest := greatest(first, archive.expired);
    highest := least(last, archive.reach,
                     CASE WHEN tenant IS NOT NULL THEN coalesce(
                         (SELECT newest FROM hookd.archived_tenants t WHERE t.tenant = locate.tenant),
                         hookd.first_event_id('epoch')) END,
                     CASE WHEN endpoint IS NOT NULL THEN coalesce(
                         (SELECT newest FROM hookd.archived_endpoints WHERE endpoint_id = endpoint),
                         hookd.first_event_id('epoch')) END);
    IF lowest <= highest AND EXISTS (
        SELECT FROM hookd.archived_days
         WHERE newest >= lowest AND hookd.first_event_id(day::timestamp AT TIME ZONE 'UTC') <= highest
           AND (attempted_since IS NULL OR last_attempt_at >= attempted_since)) THEN
        source := archive.id;
        copies := archive.copies;
        hidden_tenant := CASE WHEN scope = '' THEN 'hookd' END;
        low_tick := hookd.archive_tick(hookd.event_time(lowest));
        high_tick := hookd.archive_tick(hookd.event_time(highest));
        PERFORM set_config('hookd.needs_archive', 'true', true);
        RETURN NEXT;
    END IF;
END $$;

-- The same for one span of a list in the order of events. `reached` is the event in its cursor.
CREATE OR REPLACE FUNCTION hookd.locate_span(low uuid, high uuid, since timestamptz, until timestamptz, reached uuid,
                                             ascending boolean, scope text, owner text, endpoint bigint, lent bigint,
                                             attempted_since timestamptz DEFAULT NULL)
RETURNS TABLE (source uuid, copies bigint, tenant text, hidden_tenant text, lowest uuid, highest uuid,
               low_tick integer, high_tick integer)
LANGUAGE sql AS $$
    SELECT * FROM hookd.locate(
        greatest(low, hookd.first_event_id(since), CASE WHEN ascending THEN reached END),
        least(hookd.adjacent_id(least(high, CASE WHEN until IS NOT NULL THEN hookd.first_event_id(until) END), -1),
              CASE WHEN ascending IS NOT TRUE THEN reached END),
        scope, owner, endpoint, lent, attempted_since)
$$;

-- Those of the events that are not in this database, in order. Until the transaction ends, none leaves it.
CREATE OR REPLACE FUNCTION hookd.absent_events(events uuid[]) RETURNS uuid[] LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM hookd.archive) THEN
        RETURN '{}';
    END IF;
    PERFORM hookd.hold_history();
    RETURN ARRAY(SELECT id FROM unnest(events) AS id WHERE id IS NOT NULL
                 EXCEPT SELECT event_id FROM hookd.find_events(events) ORDER BY 1);
END $$;

-- An event's channels and tags as the archive searches them. NULL if there are none.
CREATE OR REPLACE FUNCTION hookd.labels(channels text[], tags text[]) RETURNS jsonb LANGUAGE sql STABLE
RETURN CASE WHEN channels IS NOT NULL OR tags IS NOT NULL
            THEN jsonb_strip_nulls(jsonb_build_object('channels', channels, 'tags', tags)) END;

-- Packing makes JSON of a whole row, so a new column needs no mention. What the archive has columns for is left out.

CREATE OR REPLACE FUNCTION hookd.pack_event(event hookd.events) RETURNS bytea LANGUAGE plpgsql STABLE AS $$
BEGIN
    event.event_id := NULL;
    event.kept := NULL;
    event.tenant := NULL;
    event.type := NULL;
    event.reference := NULL;
    event.idempotency_key := NULL;
    event.data := NULL;
    RETURN convert_to(to_json(event)::text, 'UTF8');
END $$;

-- Either may be NULL.
CREATE OR REPLACE FUNCTION hookd.pack_attempt(attempt hookd.attempts, delivery hookd.closed_deliveries) RETURNS bytea
LANGUAGE plpgsql STABLE AS $$
BEGIN
    attempt.event_id := NULL;
    attempt.endpoint_id := NULL;
    attempt.started_at := NULL;
    attempt.kept := NULL;
    attempt.tenant := NULL;
    delivery.event_id := NULL;
    delivery.endpoint_id := NULL;
    delivery.kept := NULL;
    delivery.tenant := NULL;
    delivery.type := NULL;
    RETURN convert_to(json_build_object('attempt', attempt, 'delivery', delivery)::text, 'UTF8');
END $$;

-- Inserts those of the events that are not here, and gives them without their data. An event whose data was
-- not asked for gets a stand-in, so that it does not look erased.
CREATE OR REPLACE FUNCTION hookd.unpack_events(ids uuid[], tenants text[], types text[], refs text[], keys text[],
                                               packed bytea[], has_data boolean[], payloads bytea[])
RETURNS hookd.events[] LANGUAGE plpgsql AS $$
DECLARE
    absent constant uuid[] := hookd.absent_events(ids);
    open_ids constant hookd.event_id_multirange := (SELECT p.ids FROM hookd.partitioned p);
    lent record;
    event hookd.events;
    inserted hookd.events[] := '{}';
BEGIN
    -- The order keeps two borrowers of the same events from deadlocking.
    FOR lent IN SELECT * FROM unnest(ids, tenants, types, refs, keys, packed, has_data, payloads)
                              l (id, tenant, type, reference, key, fields, unerased, data)
                 WHERE id IN (SELECT unnest(absent)) AND id >= (SELECT expired FROM hookd.archive)
                   AND NOT hookd.is_erased(id, tenant, reference) ORDER BY id
    LOOP
        event := json_populate_record(NULL::hookd.events, convert_from(lent.fields, 'UTF8')::json);
        event.event_id := lent.id;
        event.kept := NOT lent.id <@ open_ids;
        event.tenant := lent.tenant;
        event.type := lent.type;
        event.reference := lent.reference;
        event.idempotency_key := lent.key;
        event.data := CASE WHEN lent.unerased THEN coalesce(lent.data, 'null') END;
        INSERT INTO hookd.events SELECT (event).* ON CONFLICT DO NOTHING;
        IF FOUND THEN
            event.data := NULL;
            inserted := inserted || event;
        END IF;
    END LOOP;
    RETURN inserted;
END $$;

-- Inserts the attempts and deliveries of the events that hookd.unpack_events() gave.
CREATE OR REPLACE FUNCTION hookd.unpack_attempts(events hookd.events[], ids uuid[], endpoints bigint[],
                                                 times timestamptz[], packed bytea[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH lent AS MATERIALIZED (
        SELECT convert_from(l.fields, 'UTF8')::json AS fields, l.started_at,
               json_build_object('event_id', event_id, 'endpoint_id', l.endpoint_id, 'started_at', l.started_at,
                                 'kept', v.kept, 'tenant', v.tenant, 'type', v.type) AS columns
          FROM unnest(ids, endpoints, times, packed) l (event_id, endpoint_id, started_at, fields)
          JOIN unnest(events) v USING (event_id)
    ), attempts AS (
        INSERT INTO hookd.attempts
        SELECT a.* FROM lent,
               json_populate_record(json_populate_record(NULL::hookd.attempts, fields->'attempt'), columns) a
         WHERE lent.started_at IS NOT NULL
            ON CONFLICT DO NOTHING
    )
    INSERT INTO hookd.closed_deliveries
    SELECT c.* FROM lent,
           json_populate_record(json_populate_record(NULL::hookd.closed_deliveries, fields->'delivery'), columns) c
     WHERE c.status IS NOT NULL
        ON CONFLICT DO NOTHING;
END $$;

-- Whoever changes history that may have been copied holds hookd.hold_history(), so `reach` cannot pass it by.
CREATE OR REPLACE FUNCTION hookd.note_stale_copy() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO hookd.stale_copies (event_id) SELECT OLD.event_id FROM hookd.archive WHERE OLD.event_id < reach;
    RETURN NULL;
END $$;

CREATE TRIGGER note_stale_copy AFTER UPDATE ON hookd.events FOR EACH ROW EXECUTE FUNCTION hookd.note_stale_copy();
CREATE TRIGGER note_stale_copy AFTER UPDATE ON hookd.attempts FOR EACH ROW EXECUTE FUNCTION hookd.note_stale_copy();
-- Purging a dead letter is left out: its event is not copied until afterwards.
CREATE TRIGGER note_stale_copy AFTER UPDATE ON hookd.closed_deliveries FOR EACH ROW WHEN (OLD.status <> 'dead')
    EXECUTE FUNCTION hookd.note_stale_copy();

-- For a call that has erased part of an event: waits a little, and says whether the archive may still have it.
CREATE OR REPLACE FUNCTION hookd.awaits_archive(event uuid) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    since constant timestamptz := (SELECT max(changed_at) FROM hookd.stale_copies WHERE event_id = event);
BEGIN
    PERFORM hookd.refuse(503, 'archive_unavailable',
                         'it is erased here, and will be erased in the archive as soon as that answers')
      WHERE since < clock_timestamp() - interval '5 seconds';
    PERFORM pg_sleep(0.02) WHERE since IS NOT NULL;
    RETURN since IS NOT NULL;
END $$;
