-- Accepting events. The API's batches and hookd.publish() both end in hookd.store().

-- What a repeat must share with the first event. A field that is absent adds nothing, so the digests
-- that earlier versions stored still match.
CREATE OR REPLACE FUNCTION hookd.digest(type text, fields json, data bytea) RETURNS bytea LANGUAGE sql STABLE
RETURN substr(sha256(convert_to(type || coalesce(chr(9) || (fields->>'ordering_key'), '') || chr(10), 'UTF8')
                     || data), 1, 16);

-- Inserts the keys that are free, and says whether all were. It waits for another transaction that
-- holds one of them, for as long as lock_timeout allows. Sorting keeps two callers from deadlocking.
CREATE OR REPLACE FUNCTION hookd.reserve_keys(events hookd.arrival[], payloads bytea[]) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    all_free boolean;
BEGIN
    WITH keyed AS (
        SELECT item, event_id, tenant, idempotency_key AS key, hookd.digest(type, fields, payloads[item]) AS digest
          FROM unnest(events) WHERE idempotency_key IS NOT NULL
    ), reserved AS (
        INSERT INTO hookd.idempotency_keys
        SELECT event_id, tenant, key, digest FROM keyed
         ORDER BY tenant COLLATE "C", key COLLATE "C", item
            ON CONFLICT DO NOTHING
        RETURNING 1
    )
    SELECT (SELECT count(*) FROM reserved) = (SELECT count(*) FROM keyed) INTO all_free;
    IF NOT all_free AND hookd.free_former_keys(events) THEN
        PERFORM hookd.reserve_keys(events, payloads);
    END IF;
    RETURN all_free;
END $$;

-- The same, but it passes over each request that has a held key. The search for those is cut short,
-- and what it has not reached is passed over too, so tenants take turns in it.
CREATE OR REPLACE FUNCTION hookd.reserve_keys_without_waiting(events hookd.arrival[], payloads bytea[])
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    keyed hookd.arrival[];
    give_up_at timestamptz;
BEGIN
    RETURN hookd.reserve_keys(events, payloads);
EXCEPTION WHEN lock_not_available THEN
    SET LOCAL lock_timeout = '1ms';
    FOR keyed IN SELECT array_agg(n) FROM unnest(events) n WHERE idempotency_key IS NOT NULL GROUP BY request
                  ORDER BY row_number() OVER (PARTITION BY min(tenant) ORDER BY request), request
    LOOP
        give_up_at := coalesce(give_up_at, clock_timestamp() + interval '20 ms');
        EXIT WHEN clock_timestamp() > give_up_at AND cardinality(events) > 10; -- so few are always quick
        BEGIN
            PERFORM hookd.reserve_keys(keyed, payloads);
        EXCEPTION WHEN lock_not_available THEN
            NULL;
        END;
    END LOOP;
    SET LOCAL lock_timeout = '0';
    RETURN false;
END $$ SET lock_timeout = '10ms';

-- Stores events with their deliveries. It reads the endpoints without locking them.
CREATE OR REPLACE FUNCTION hookd.store(events hookd.arrival[], payloads bytea[]) RETURNS SETOF hookd.receipt
LANGUAGE plpgsql AS $$
DECLARE
    accepted_at timestamptz := clock_timestamp();
BEGIN
    RETURN QUERY
    WITH arrived AS MATERIALIZED (
        SELECT a.item, a.event_id, a.tenant, a.type, a.idempotency_key,
               json_populate_record(NULL::hookd.events, a.fields) AS given,
               CASE WHEN a.fields->>'ordering_key' IS NOT NULL THEN nextval('hookd.ordering_positions') END
                   AS ordering_position
          FROM unnest(events) a
    ), stored AS (
        INSERT INTO hookd.events (event_id, kept, tenant, type, idempotency_key, data, occurred_at,
                                  deliver_at, channels, reference, only_endpoint, ordering_key, ordering_position,
                                  content_type, traceparent, tracestate, tags, request_key)
        SELECT event_id, NOT event_id <@ (SELECT ids FROM hookd.partitioned), tenant, type, idempotency_key,
               payloads[item], coalesce((given).occurred_at, accepted_at),
               (given).deliver_at, (given).channels, (given).reference, (given).only_endpoint,
               (given).ordering_key, ordering_position, (given).content_type, nullif((given).traceparent, ''),
               CASE WHEN (given).traceparent <> '' THEN nullif((given).tracestate, '') END,
               (given).tags, (given).request_key
          FROM arrived
         -- 0.1.0 would send such an event as JSON. A trace fences nobody off: tracing libraries add the header
         -- unasked, and an attempt outside its trace is still right.
         WHERE CASE WHEN (given).content_type IS NOT NULL
                    THEN (SELECT hookd.require_version_at_commit(25)) ELSE true END
    ), routed AS MATERIALIZED (
        -- A claim steps past old rows by due_at, so that is never in the past and is seldom tied.
        SELECT n.item, n.event_id, e.id AS endpoint_id, n.tenant, n.type, (given).occurred_at, e.paused,
               greatest(clock_timestamp(), (given).deliver_at + random() * interval '999 microseconds') AS due_at,
               (given).deliver_at, (given).ordering_key, n.ordering_position,
               n.ordering_position IS NOT NULL AND e.ordered AS held
          FROM arrived n
          LEFT JOIN LATERAL hookd.route(n.tenant, n.type, (given).channels, (given).only_endpoint,
                                        payloads[n.item]) e ON true
    ), queued AS (
        INSERT INTO hookd.queue (event_id, endpoint_id, due_at, window_start, size, tenant, type,
                                 held, held_until, ordering_key, ordering_position)
        SELECT event_id, endpoint_id, CASE WHEN NOT held THEN due_at END, due_at - paused,
               octet_length(payloads[item]), tenant, type,
               held, CASE WHEN held AND deliver_at IS NOT NULL THEN due_at END,
               CASE WHEN held THEN ordering_key END, CASE WHEN held THEN ordering_position END
          FROM routed WHERE endpoint_id IS NOT NULL
    ), tallied AS (
        INSERT INTO hookd.tallies (measure, tenants, endpoint_ids)
        SELECT 'routed', ARRAY(SELECT tenant FROM arrived),
               ARRAY(SELECT endpoint_id FROM routed WHERE endpoint_id IS NOT NULL)
         WHERE cardinality(events) > 0
    )
    SELECT item, event_id, count(endpoint_id)::integer, coalesce(occurred_at, accepted_at)
      FROM routed GROUP BY item, event_id, occurred_at;
END $$;

-- What was noted of the first event under this one's key, if that has moved to the archive.
CREATE OR REPLACE FUNCTION hookd.archived_under_key(event hookd.arrival) RETURNS jsonb LANGUAGE sql STABLE
RETURN (SELECT archived FROM hookd.idempotency_keys WHERE tenant = event.tenant AND key = event.idempotency_key);

-- Refuses an event unless it is the one that first used its key.
CREATE OR REPLACE FUNCTION hookd.check_repeat(event hookd.arrival, payload bytea, first_id uuid) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    first hookd.events;
    archived jsonb;
    difference text;
BEGIN
    IF first_id IS NULL THEN
        RAISE serialization_failure USING MESSAGE = 'the idempotency key has just expired; try again';
    END IF;
    SELECT * INTO first FROM hookd.find_events(ARRAY[first_id]);
    IF NOT FOUND THEN
        archived := hookd.archived_under_key(event);
        first.type := archived->>'type';
        first.ordering_key := archived->>'ordering_key';
    END IF;
    difference := CASE
        WHEN first.type <> event.type THEN 'which has another type'
        WHEN first.ordering_key IS DISTINCT FROM event.fields->>'ordering_key' AND first.type IS NOT NULL
        THEN 'which has another ordering_key'
        WHEN archived->>'data' IS NOT NULL
        THEN CASE WHEN archived->>'data' <> hookd.canonical_digest(payload) THEN 'which has other data' END
        WHEN first.data IS NULL THEN 'whose data was not the same bytes, and is no longer stored'
        WHEN hookd.canonical(first.data) <> hookd.canonical(payload) THEN 'which has other data' END;
    IF difference IS NOT NULL THEN
        PERFORM hookd.refuse(422, 'idempotency_key_reused',
                             format('this idempotency_key belongs to event %s, %s', first_id, difference),
                             'idempotency_key', event.item - 1);
    END IF;
END $$;

-- Completes the receipts of repeats with their first events' numbers of deliveries.
CREATE OR REPLACE FUNCTION hookd.repeat_receipts(repeats hookd.receipt[]) RETURNS SETOF hookd.receipt
LANGUAGE plpgsql AS $$
DECLARE
    counts constant jsonb := (SELECT jsonb_object_agg(event_id, deliveries)
                                FROM hookd.count_deliveries(ARRAY(SELECT event_id FROM unnest(repeats))));
BEGIN
    -- A first use can be visible and yet not be on the standby, as after a restart of the server. Only a
    -- transaction that has written something waits for the standby when it commits.
    IF repeats <> '{}' AND pg_current_xact_id_if_assigned() IS NULL THEN
        INSERT INTO hookd.tallies (measure, tenants) VALUES ('routed', '{}');
    END IF;
    RETURN QUERY SELECT item, event_id, coalesce((counts->event_id::text)::integer, deliveries, 0), occurred_at
                   FROM unnest(repeats);
END $$;

-- Accepts events, and gives a receipt for each.
--
-- A call that is `shared` between requests never waits or fails for one of them. A request that needs
-- a wait or a closer look gets no receipts and stores nothing, and is then to be sent alone.
CREATE OR REPLACE FUNCTION hookd.ingest(events hookd.arrival[], payloads bytea[], shared boolean)
RETURNS SETOF hookd.receipt LANGUAGE plpgsql AS $$
DECLARE
    -- By item: the event that holds the key (its own id if it has none), and whether with the same bytes.
    holders uuid[];
    same boolean[];
    set_aside integer[] := '{}';
BEGIN
    IF (CASE WHEN NOT EXISTS (SELECT FROM unnest(events) WHERE idempotency_key IS NOT NULL) THEN true
             WHEN shared THEN hookd.reserve_keys_without_waiting(events, payloads)
             ELSE hookd.reserve_keys(events, payloads) END) THEN
        RETURN QUERY SELECT * FROM hookd.store(events, payloads);
        RETURN;
    END IF;

    SELECT array_agg(CASE WHEN n.idempotency_key IS NULL THEN n.event_id ELSE k.event_id END ORDER BY n.item),
           array_agg(n.idempotency_key IS NULL
                     OR k.digest IS NOT DISTINCT FROM hookd.digest(n.type, n.fields, payloads[n.item])
                     ORDER BY n.item)
      INTO holders, same
      FROM unnest(events) n
      LEFT JOIN LATERAL (SELECT event_id, digest FROM hookd.idempotency_keys
                          WHERE tenant = n.tenant AND key = n.idempotency_key LIMIT 1) k ON true;

    IF shared AND false = ANY (same) THEN
        -- An exact repeat of an event in this call goes too, since that one may be set aside.
        set_aside := ARRAY(SELECT DISTINCT request FROM unnest(events)
                            WHERE NOT same[item] OR holders[item] <> event_id
                              AND holders[item] IN (SELECT event_id FROM unnest(events)));
        DELETE FROM hookd.idempotency_keys WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM hookd.idempotency_keys WHERE tenant = n.tenant AND key = n.idempotency_key)
              FROM unnest(events) n WHERE n.request = ANY (set_aside) AND holders[n.item] = n.event_id));
    END IF;

    RETURN QUERY SELECT * FROM hookd.store(ARRAY(
        SELECT n FROM unnest(events) n WHERE holders[n.item] = n.event_id AND n.request <> ALL (set_aside)),
        payloads);
    IF NOT shared THEN
        PERFORM hookd.check_repeat(n, payloads[n.item], holders[n.item])
           FROM unnest(events) n WHERE NOT same[n.item];
    END IF;
    RETURN QUERY SELECT * FROM hookd.repeat_receipts(ARRAY(
        SELECT (n.item, holders[n.item], hookd.archived_under_key(n)->>'deliveries', NULL)::hookd.receipt
          FROM unnest(events) n WHERE holders[n.item] <> n.event_id AND n.request <> ALL (set_aside)));
END $$;
