-- Accepting events. The API's batches and hookd.publish() both end in hookd.accept().

CREATE TABLE hookd.idempotency_keys (
    event_id uuid NOT NULL,
    tenant   text COLLATE "C" NOT NULL,
    key      text COLLATE "C" NOT NULL,
    digest   bytea NOT NULL, -- of the type and data, since the key may outlive them
    PRIMARY KEY (tenant, key)
);
CREATE INDEX idempotency_keys_by_age ON hookd.idempotency_keys USING brin (event_id) WITH (autosummarize = on);

-- An event's data travels beside it, in an array of payloads, so that it is not copied with each row.
CREATE TYPE hookd.new_event AS (
    item            integer, -- its place in the call and among the payloads, from 1
    request         integer, -- events that share this are stored all or none
    event_id        uuid,
    tenant          text,
    type            text,
    idempotency_key text,
    occurred_at     timestamptz,
    deliver_at      timestamptz,
    channels        text[],
    reference       text,
    only_endpoint   bigint
);

CREATE TYPE hookd.receipt AS (
    item        integer,
    event_id    uuid,
    deliveries  integer,
    occurred_at timestamptz -- NULL for a duplicate
);

CREATE FUNCTION hookd.digest(type text, data bytea) RETURNS bytea LANGUAGE sql STABLE
RETURN substr(sha256(convert_to(type || chr(10), 'UTF8') || data), 1, 16);

-- Rewrites JSON so that every quote delimits a string, and jsonb can hold every string. An escaped
-- backslash and a letter stand for a backslash (b), a quote (q), or NUL or a lone surrogate (u).
CREATE FUNCTION hookd.tame_escapes(source text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    source := regexp_replace(replace(source, '\\', '\u005c'), '\\u005[cC]', '\\u005cb', 'g');
    source := replace(replace(source, '\"', '\u005cq'), '\u0022', '\u005cq');
    IF source !~* '\\u(0000|d[89a-f])' THEN
        RETURN source;
    END IF;
    -- Whole pairs step aside as \U, which JSON does not have.
    source := regexp_replace(source, '\\u([dD][89abAB]..)\\u([dD][c-fC-F]..)', '\\U\1\\U\2', 'g');
    SELECT string_agg(CASE WHEN n = 1 THEN part
                           WHEN left(part, 4) ~* '^(0000|d[89a-f])'
                           THEN '\u005cu' || lower(left(part, 4)) || substr(part, 5)
                           ELSE '\u' || part END, '' ORDER BY n)
      INTO source FROM string_to_table(source, '\u') WITH ORDINALITY AS parts (part, n);
    RETURN replace(source, '\U', '\u');
END $$;

-- Numbers each key by its occurrence in its object, since jsonb keeps only the last of equal keys.
-- It takes JSON with no white space, and no quote within a string.
CREATE FUNCTION hookd.number_keys(source text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    WITH parts AS (
        SELECT n, part, n % 2 = 0 AND lead(part) OVER w LIKE ':%' AS is_key,
               n % 2 = 0 AND lag(part) OVER w LIKE '%{' AS opens,
               sum(n % 2 * (length(replace(part, '}', '')) - length(replace(part, '{', '')))) OVER w AS depth
          FROM string_to_table(source, '"') WITH ORDINALITY AS parts (part, n) WINDOW w AS (ORDER BY n)
    ), placed AS (
        SELECT *, count(*) FILTER (WHERE opens) OVER (PARTITION BY depth ORDER BY n) AS object,
               CASE WHEN is_key THEN ('"' || part || '"')::jsonb #>> '{}' END COLLATE "C" AS key
          FROM parts
    ), numbered AS (
        SELECT *, row_number() OVER (PARTITION BY depth, object, key ORDER BY n) AS occurrence FROM placed
    )
    SELECT string_agg(CASE WHEN is_key THEN occurrence::text || part ELSE part END, '"' ORDER BY n)
      FROM numbered
$$;

-- A text that is equal for two payloads exactly when their fingerprints are (src/policy/fingerprint.c):
-- when they differ only in key order, spacing and escapes. jsonb does the sorting, once it can lose
-- nothing: every scalar is first turned into a string that it can hold.
CREATE FUNCTION hookd.canonical(data bytea) RETURNS text LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    marked text;
    sorted text;
BEGIN
    SELECT string_agg(CASE WHEN n % 2 = 0 THEN '"s' || part || '"'
                           WHEN part IN (':', ',', '') THEN part
                           ELSE regexp_replace(translate(part, E' \t\r\n', ''), '[^][{}:,]+', '"v\&"', 'g')
                      END, '' ORDER BY n)
      INTO marked FROM string_to_table(hookd.tame_escapes(convert_from(data, 'UTF8')), '"')
                       WITH ORDINALITY AS parts (part, n);
    sorted := marked::jsonb::text;
    IF octet_length(sorted) - octet_length(replace(sorted, '"', ''))
     = octet_length(marked) - octet_length(replace(marked, '"', '')) THEN
        RETURN sorted;
    END IF;
    RETURN hookd.number_keys(marked)::jsonb::text;
END $$;

-- Inserts the keys that are free, and says whether all were. It waits for another transaction that
-- holds one of them, for as long as lock_timeout allows. Sorting keeps two callers from deadlocking.
CREATE FUNCTION hookd.reserve_keys(events hookd.new_event[], payloads bytea[]) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    all_free boolean;
BEGIN
    WITH keyed AS (
        SELECT item, event_id, tenant, idempotency_key AS key, hookd.digest(type, payloads[item]) AS digest
          FROM unnest(events) WHERE idempotency_key IS NOT NULL
    ), reserved AS (
        INSERT INTO hookd.idempotency_keys
        SELECT event_id, tenant, key, digest FROM keyed
         ORDER BY tenant COLLATE "C", key COLLATE "C", item
            ON CONFLICT DO NOTHING
        RETURNING 1
    )
    SELECT (SELECT count(*) FROM reserved) = (SELECT count(*) FROM keyed) INTO all_free;
    RETURN all_free;
END $$;

-- The same, passing over the keys that it would have to wait for.
CREATE FUNCTION hookd.reserve_keys_without_waiting(events hookd.new_event[], payloads bytea[])
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    event hookd.new_event;
BEGIN
    RETURN hookd.reserve_keys(events, payloads);
EXCEPTION WHEN lock_not_available THEN
    SET LOCAL lock_timeout = '1ms';
    FOR event IN SELECT * FROM unnest(events) WHERE idempotency_key IS NOT NULL ORDER BY item LOOP
        BEGIN
            PERFORM hookd.reserve_keys(ARRAY[event], payloads);
        EXCEPTION WHEN lock_not_available THEN
            NULL;
        END;
    END LOOP;
    SET LOCAL lock_timeout = '0';
    RETURN false;
END $$ SET lock_timeout = '10ms';

-- Stores events with their deliveries. It reads the endpoints without locking them.
CREATE FUNCTION hookd.store(events hookd.new_event[], payloads bytea[]) RETURNS SETOF hookd.receipt
LANGUAGE plpgsql AS $$
DECLARE
    accepted_at timestamptz := clock_timestamp();
BEGIN
    RETURN QUERY
    WITH stored AS (
        INSERT INTO hookd.events (event_id, occurred_at, deliver_at, kept, tenant, type, channels,
                                  reference, idempotency_key, only_endpoint, data)
        SELECT event_id, coalesce(occurred_at, accepted_at), deliver_at,
               NOT event_id <@ (SELECT ids FROM hookd.partitioned), tenant, type, channels,
               reference, idempotency_key, only_endpoint, payloads[item]
          FROM unnest(events)
    ), routed AS MATERIALIZED (
        -- A claim steps past old rows by due_at, so that is never in the past and is seldom tied.
        SELECT n.item, n.event_id, e.id AS endpoint_id, n.tenant, n.type, n.occurred_at,
               greatest(clock_timestamp(), n.deliver_at + random() * interval '999 microseconds') AS due_at,
               e.paused
          FROM unnest(events) n
          -- Given a plain join, a planner that last saw few endpoints would read them all.
          LEFT JOIN LATERAL (
               SELECT id, hookd.time_paused(e) AS paused FROM hookd.endpoints e
                WHERE tenant = n.tenant AND status <> 'deleted' AND status <> 'disabled'
                  AND coalesce(id = n.only_endpoint, hookd.wants(e, n.type, n.channels)) OFFSET 0) e ON true
    ), queued AS (
        INSERT INTO hookd.queue (event_id, endpoint_id, due_at, window_start, size, tenant, type)
        SELECT event_id, endpoint_id, due_at, due_at - paused, octet_length(payloads[item]), tenant, type
          FROM routed WHERE endpoint_id IS NOT NULL
    ), tallied AS (
        INSERT INTO hookd.tallies (measure, tenants)
        SELECT 'accepted', array_agg(tenant) FROM unnest(events) HAVING count(*) > 0
    )
    SELECT item, event_id, count(endpoint_id)::integer, coalesce(occurred_at, accepted_at)
      FROM routed GROUP BY item, event_id, occurred_at;
END $$;

-- Refuses an event unless it is the one that first used its key.
CREATE FUNCTION hookd.check_repeat(event hookd.new_event, payload bytea, first_id uuid) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    first hookd.events;
    difference text;
BEGIN
    IF first_id IS NULL THEN
        RAISE serialization_failure USING MESSAGE = 'the idempotency key has just expired; try again';
    END IF;
    SELECT * INTO first FROM hookd.events WHERE event_id = first_id;
    difference := CASE
        WHEN first.type <> event.type THEN 'which has another type'
        WHEN first.data IS NULL THEN 'whose data was not the same bytes, and is no longer stored'
        WHEN hookd.canonical(first.data) <> hookd.canonical(payload) THEN 'which has other data' END;
    IF difference IS NOT NULL THEN
        PERFORM hookd.refuse(422, 'idempotency_key_reused',
                             format('this idempotency_key belongs to event %s, %s', first_id, difference),
                             'idempotency_key', event.item - 1);
    END IF;
END $$;

-- Accepts events, and gives a receipt for each.
--
-- A call that is `shared` between requests never waits or fails for one of them. A request that needs
-- a wait or a closer look gets no receipts and stores nothing, and is then to be sent alone.
CREATE FUNCTION hookd.accept(events hookd.new_event[], payloads bytea[], shared boolean)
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
                     OR k.digest IS NOT DISTINCT FROM hookd.digest(n.type, payloads[n.item]) ORDER BY n.item)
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
    RETURN QUERY
    SELECT n.item, holders[n.item],
           (SELECT count(*)::integer FROM hookd.deliveries d WHERE d.event_id = holders[n.item]),
           NULL::timestamptz
      FROM unnest(events) n WHERE holders[n.item] <> n.event_id AND n.request <> ALL (set_aside);
END $$
-- Plans must not depend on statistics, or on the settings of an application's session.
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off
SET enable_hashjoin = off SET enable_mergejoin = off SET enable_memoize = off SET jit = off
SET work_mem = '64MB';
