-- Moving history to the archive. One session does it at a time: see src/store/archive/move.h.
--
-- No transaction spans both databases. So events are picked, copied, counted in the archive, and only then
-- dropped here, and a move that is broken off merely leaves events in both.
--
-- A day that is due is closed as retention closes one, and copied. Retention's steps then keep what is
-- needed and truncate the rest. Other events are deleted one by one, if they have not changed since their copy.

-- Events that must stay here, besides those with an unfinished delivery or a dead letter.
CREATE VIEW hookd.events_in_use AS
SELECT event_id FROM hookd.stale_copies
 UNION ALL
SELECT event_id FROM hookd.drills WHERE status = 'running'
 UNION ALL
SELECT event_id FROM hookd.follow_ups WHERE kind = 'erase_event';

CREATE OR REPLACE FUNCTION hookd.movable(events uuid[], before timestamptz) RETURNS uuid[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT unnest(hookd.unneeded(events, before)) EXCEPT SELECT event_id FROM hookd.events_in_use ORDER BY 1)
$$;

-- For each of these events, which are in order, a number that changes whenever one of its rows does.
CREATE OR REPLACE FUNCTION hookd.versions_of(events uuid[]) RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    first constant uuid := events[1];
    last constant uuid := events[cardinality(events)];
BEGIN
    IF events = '{}' THEN
        RETURN '{}';
    END IF;
    RETURN ARRAY(
        SELECT bit_xor(hashtextextended(version, 0))
          FROM (SELECT unnest(events), ''
                 UNION ALL
                SELECT event_id, concat(tableoid, ctid, xmin) FROM hookd.events v
                 WHERE event_id = ANY ((SELECT events)::uuid[]) AND event_id BETWEEN first AND last
                 UNION ALL
                SELECT event_id, concat(tableoid, ctid, xmin) FROM hookd.closed_deliveries
                 WHERE event_id = ANY ((SELECT events)::uuid[]) AND event_id BETWEEN first AND last
                 UNION ALL
                SELECT event_id, concat(tableoid, ctid, xmin) FROM hookd.attempts
                 WHERE event_id = ANY ((SELECT events)::uuid[]) AND event_id BETWEEN first AND last) r (id, version)
         GROUP BY id ORDER BY id);
END $$;

CREATE OR REPLACE FUNCTION hookd.day_of(event uuid) RETURNS date LANGUAGE sql IMMUTABLE
RETURN (hookd.event_time(event) AT TIME ZONE 'UTC')::date;

CREATE OR REPLACE FUNCTION hookd.first_id_of(day date) RETURNS uuid LANGUAGE sql IMMUTABLE
RETURN hookd.first_event_id(day::timestamp AT TIME ZONE 'UTC');

-- The next events after `low` and before `high`, all of one day. They end with the 1,000th event, with the one
-- that brings their data to 8 MiB, or with the one that has their 5,000th attempt or delivery.
CREATE OR REPLACE FUNCTION hookd.next_events(low uuid, high uuid, only_kept boolean) RETURNS uuid[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    events uuid[];
    first uuid;
    last uuid;
BEGIN
    SELECT event_id INTO first FROM hookd.events
     WHERE (kept OR NOT only_kept) AND event_id > low AND event_id < high ORDER BY event_id LIMIT 1;
    IF NOT FOUND THEN
        RETURN '{}';
    END IF;
    high := least(high, hookd.first_id_of(hookd.day_of(first) + 1));
    events := ARRAY(
        SELECT event_id
          FROM (SELECT event_id, sum(size) OVER (ORDER BY event_id) - size AS bytes_before
                  FROM (SELECT event_id, coalesce(octet_length(data), 0) AS size FROM hookd.events
                         WHERE (kept OR NOT only_kept) AND event_id >= first AND event_id < high
                         ORDER BY event_id LIMIT 1000) sized) summed
         WHERE bytes_before < 8 << 20 ORDER BY event_id);
    last := events[cardinality(events)];
    last := least(last, (SELECT event_id FROM hookd.attempts
                          WHERE (kept OR NOT only_kept) AND event_id BETWEEN first AND last
                          ORDER BY event_id OFFSET 4999 LIMIT 1),
                        (SELECT event_id FROM hookd.closed_deliveries
                          WHERE (kept OR NOT only_kept) AND event_id BETWEEN first AND last
                          ORDER BY event_id OFFSET 4999 LIMIT 1));
    RETURN ARRAY(SELECT id FROM unnest(events) AS id WHERE id <= last);
END $$;

-- From here on, a change to an event before `id` is noted. The lock outlasts the changes that are under way.
CREATE OR REPLACE FUNCTION hookd.extend_reach(id uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT reach < extend_reach.id FROM hookd.archive) THEN
        PERFORM hookd.lock_history();
        UPDATE hookd.archive SET reach = extend_reach.id;
    END IF;
END $$;

-- Closes the oldest day that ended by `before`, unless one is still being copied. Says whether one now is.
CREATE OR REPLACE FUNCTION hookd.close_day_to_move(before timestamptz) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    closing hookd.days;
BEGIN
    IF EXISTS (SELECT FROM hookd.closed_days WHERE copied < upper(ids)) THEN
        RETURN true;
    END IF;
    SELECT * INTO closing FROM hookd.days
     WHERE upper(ids) <= hookd.first_event_id(least(before, now() - interval '1 minute'))
       AND upper(ids) > (SELECT expired FROM hookd.archive)
     ORDER BY day LIMIT 1 FOR UPDATE;
    IF FOUND THEN
        PERFORM hookd.lock_history();
        UPDATE hookd.archive SET reach = greatest(reach, upper(closing.ids));
        DELETE FROM hookd.days WHERE day = closing.day;
        INSERT INTO hookd.closed_days (day, ids, copied) VALUES (closing.day, closing.ids, lower(closing.ids));
    END IF;
    RETURN closing.day IS NOT NULL;
END $$ SET lock_timeout = '500ms';

-- Outlasts the publishers whose snapshots may show a closed day as open. One that is idle between two
-- statements has no snapshot, and is not waited for.
CREATE OR REPLACE FUNCTION hookd.wait_for_publishers() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    publishers text[];
BEGIN
    FOR look IN 1..50 LOOP
        PERFORM pg_stat_clear_snapshot();
        publishers := ARRAY(
            SELECT virtualtransaction FROM pg_locks l JOIN pg_stat_activity a USING (pid)
             WHERE l.database = a.datid AND a.datname = current_database() AND relation = 'hookd.events'::regclass
               AND mode = 'RowExclusiveLock' AND backend_xmin IS NOT NULL
               AND (publishers IS NULL OR virtualtransaction = ANY (publishers)));
        IF publishers = '{}' THEN
            RETURN;
        END IF;
        PERFORM pg_sleep(0.02);
    END LOOP;
    RAISE lock_not_available USING MESSAGE = 'a transaction that publishes is still open';
END $$;

-- Outlasts the transactions that may still add rows to the day that is being copied.
CREATE OR REPLACE FUNCTION hookd.wait_for_day_writers() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    events regclass;
BEGIN
    PERFORM hookd.wait_for_history_writers();
    PERFORM hookd.wait_for_publishers();
    FOR events IN SELECT child FROM hookd.closed_days, hookd.partitions_of(day)
                   WHERE copied < upper(ids) AND parent = 'hookd.events_daily'
    LOOP
        -- This lock delays no reader or writer, and a second's wait for it makes autovacuum give way.
        SET LOCAL lock_timeout = '3s';
        EXECUTE format('LOCK %s IN SHARE UPDATE EXCLUSIVE MODE', events);
        SET LOCAL lock_timeout = '50ms';
        EXECUTE format('LOCK %s IN SHARE MODE', events);
    END LOOP;
END $$;

CREATE OR REPLACE FUNCTION hookd.begin_copy(events uuid[], versions bigint[], reached uuid) RETURNS hookd.copies
LANGUAGE sql AS $$
    DELETE FROM hookd.copies WHERE made_at IS NULL;
    INSERT INTO hookd.copies SELECT copies + 1, events, versions, reached FROM hookd.archive RETURNING *;
$$;

-- Picks the next events of the day that is being copied, and keeps those that cannot move. Gives no row at its end.
CREATE OR REPLACE FUNCTION hookd.pick_from_day() RETURNS SETOF hookd.copies LANGUAGE plpgsql AS $$
DECLARE
    closing hookd.closed_days;
    events uuid[];
    staying uuid[];
    last uuid;
BEGIN
    SELECT * INTO closing FROM hookd.closed_days WHERE copied < upper(ids) ORDER BY day LIMIT 1;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    events := hookd.next_events(closing.copied, upper(closing.ids), false);
    IF events = '{}' THEN
        UPDATE hookd.closed_days SET copied = upper(ids) WHERE day = closing.day AND copied IS NOT NULL;
        UPDATE hookd.archive SET moved_before = greatest(moved_before, hookd.event_time(upper(closing.ids)));
        RETURN;
    END IF;
    last := events[cardinality(events)];
    staying := ARRAY(SELECT event_id FROM (SELECT event_id FROM hookd.queue
                                            UNION ALL SELECT event_id FROM hookd.events_kept
                                            UNION ALL SELECT event_id FROM hookd.closed_deliveries_kept
                                            UNION ALL SELECT event_id FROM hookd.attempts_kept) needed
                      WHERE event_id > closing.copied AND event_id <= last GROUP BY event_id);
    IF staying <> '{}' THEN
        PERFORM hookd.lock_history();
        PERFORM hookd.keep(staying);
    END IF;
    RETURN NEXT hookd.begin_copy(ARRAY(SELECT unnest(events) EXCEPT SELECT unnest(staying) ORDER BY 1), NULL, last);
END $$ SET lock_timeout = '500ms';

-- Picks the next of the events after `reached` that move one by one. Gives no row at the end.
CREATE OR REPLACE FUNCTION hookd.pick_events(before timestamptz, only_kept boolean, reached uuid)
RETURNS SETOF hookd.copies LANGUAGE plpgsql AS $$
DECLARE
    last constant uuid := hookd.first_event_id(before);
    low constant uuid := greatest(reached, (SELECT expired FROM hookd.archive));
    high constant uuid := least(last, hookd.span_end(low));
    events uuid[];
BEGIN
    IF low >= last THEN
        RETURN;
    END IF;
    events := hookd.next_events(low, high, only_kept);
    reached := coalesce(events[cardinality(events)], high);
    -- Retention may truncate a closed day at any moment. Copying its rows again could then replace the
    -- archive's whole copy with a part, or with nothing.
    IF EXISTS (SELECT FROM hookd.closed_days WHERE events[1] <@ ids) THEN
        events := ARRAY(SELECT event_id FROM hookd.events_kept WHERE event_id = ANY (events));
    END IF;
    events := hookd.movable(events, before);
    PERFORM hookd.extend_reach(hookd.adjacent_id(reached, 1)) WHERE events <> '{}';
    RETURN NEXT hookd.begin_copy(events, hookd.versions_of(events), reached);
END $$ SET lock_timeout = '500ms';

-- A copy's attempts, each delivery beside its last. A delivery that has none gets the number 0.
CREATE OR REPLACE FUNCTION hookd.attempts_to_copy(events uuid[], first uuid, last uuid)
RETURNS TABLE (event_id uuid, endpoint_id bigint, number integer, attempt hookd.attempts, delivery hookd.closed_deliveries)
LANGUAGE sql STABLE AS $$
    SELECT event_id, endpoint_id, coalesce((a.whole).number, 0), a.whole, c.whole
      FROM (SELECT event_id, endpoint_id, number, a AS whole FROM hookd.attempts a
             WHERE event_id = ANY (events) AND event_id BETWEEN first AND last) a
      FULL JOIN (SELECT event_id, endpoint_id, attempt_count AS number, c AS whole FROM hookd.closed_deliveries c
                  WHERE event_id = ANY (events) AND event_id BETWEEN first AND last) c USING (event_id, endpoint_id, number)
$$;

-- hookd.publish cannot reach the archive, so a key that outlives its event's stay keeps what a repeat needs.
CREATE OR REPLACE FUNCTION hookd.note_archived_keys(events uuid[], first uuid, last uuid) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    places tid[];
    notes jsonb[];
BEGIN
    SELECT array_agg(k.place),
           array_agg(jsonb_build_object(
               'type', v.type, 'ordering_key', v.ordering_key, 'data', hookd.canonical_digest(v.data),
               'deliveries', (SELECT count(*) FROM hookd.closed_deliveries c
                               WHERE c.event_id = v.event_id AND c.event_id BETWEEN first AND last)))
      INTO places, notes
      FROM hookd.events v,
           LATERAL (SELECT ctid AS place FROM hookd.idempotency_keys
                     WHERE tenant = v.tenant AND key = v.idempotency_key AND event_id = v.event_id LIMIT 1) k
     WHERE v.event_id = ANY ((SELECT events)::uuid[]) AND v.event_id BETWEEN first AND last
       AND v.idempotency_key IS NOT NULL;
    -- A publisher may wait for these rows, so they are locked only after the slow part.
    UPDATE hookd.idempotency_keys k SET archived = n.note
      FROM unnest(places, notes) n (place, note) WHERE k.ctid = n.place;
END $$;

CREATE OR REPLACE FUNCTION hookd.note_archived(events uuid[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    first constant uuid := events[1];
    last constant uuid := events[cardinality(events)];
BEGIN
    INSERT INTO hookd.archived_tenants AS t
    SELECT DISTINCT tenant, last FROM hookd.events v
     WHERE event_id = ANY ((SELECT events)::uuid[]) AND event_id BETWEEN first AND last
        ON CONFLICT (tenant) DO UPDATE SET newest = greatest(t.newest, excluded.newest);
    WITH copied AS MATERIALIZED (
        SELECT endpoint_id, started_at, outcome FROM hookd.attempts
         WHERE event_id = ANY ((SELECT events)::uuid[]) AND event_id BETWEEN first AND last
         UNION ALL
        SELECT endpoint_id, NULL, NULL FROM hookd.closed_deliveries
         WHERE event_id = ANY ((SELECT events)::uuid[]) AND event_id BETWEEN first AND last
    ), endpoints AS (
        INSERT INTO hookd.archived_endpoints AS e
        SELECT endpoint_id, last, max(started_at) FILTER (WHERE outcome = 'succeeded') FROM copied GROUP BY endpoint_id
            ON CONFLICT (endpoint_id) DO UPDATE SET newest = greatest(e.newest, excluded.newest),
                                                    last_success_at = greatest(e.last_success_at, excluded.last_success_at)
    )
    INSERT INTO hookd.archived_days AS d SELECT hookd.day_of(first), last, max(started_at) FROM copied
        ON CONFLICT (day) DO UPDATE SET newest = greatest(d.newest, excluded.newest),
                                        last_attempt_at = greatest(d.last_attempt_at, excluded.last_attempt_at);
    PERFORM hookd.note_archived_keys(events, first, last);
END $$;

-- Records that the archive has the events that were last picked.
CREATE OR REPLACE FUNCTION hookd.end_copy() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    copy hookd.copies;
BEGIN
    SELECT * INTO STRICT copy FROM hookd.copies WHERE made_at IS NULL;
    IF copy.events <> '{}' THEN
        PERFORM hookd.note_archived(copy.events);
        UPDATE hookd.archive SET copies = copy.number;
    END IF;
    IF copy.versions IS NULL THEN
        UPDATE hookd.closed_days SET copied = copy.reached WHERE copy.reached <@ ids AND copied IS NOT NULL;
    END IF;
    DELETE FROM hookd.copies WHERE number = copy.number AND (versions IS NULL OR events = '{}');
    UPDATE hookd.copies SET made_at = clock_timestamp() WHERE number = copy.number;
END $$ SET lock_timeout = '500ms';

-- Whoever drops events that copies up to `number` have, from `first` to `last`, calls this under hookd.lock_history().
CREATE OR REPLACE FUNCTION hookd.note_drop(number bigint, first uuid, last uuid) RETURNS void LANGUAGE sql AS $$
    UPDATE hookd.archive SET drops = number WHERE drops < number;
    DELETE FROM hookd.loans WHERE high >= first AND low < last;
$$;

-- Drops the originals of the oldest copy, and gives how many; NULL if no copy is ready. A reader that began
-- before the copy was made has to start again, so the originals stay until most such readers have ended.
CREATE OR REPLACE FUNCTION hookd.drop_copied(before timestamptz) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    copy hookd.copies;
    doomed uuid[];
    parent text;
BEGIN
    SELECT * INTO copy FROM hookd.copies WHERE made_at IS NOT NULL ORDER BY number LIMIT 1;
    IF NOT FOUND OR clock_timestamp() - copy.made_at BETWEEN '0' AND '250 ms' THEN
        RETURN NULL;
    END IF;
    PERFORM hookd.lock_history();
    doomed := hookd.movable(ARRAY(SELECT id FROM unnest(copy.events, copy.versions, hookd.versions_of(copy.events))
                                                 v (id, copied, present) WHERE copied = present), before);
    IF doomed <> '{}' THEN
        FOREACH parent IN ARRAY hookd.history_tables() LOOP
            EXECUTE format('DELETE FROM hookd.%I WHERE event_id = ANY ((SELECT $1)::uuid[]) AND event_id BETWEEN $2 AND $3',
                           parent)
              USING doomed, doomed[1], doomed[cardinality(doomed)];
        END LOOP;
        PERFORM hookd.note_drop(copy.number, doomed[1], doomed[cardinality(doomed)]);
    END IF;
    DELETE FROM hookd.copies WHERE number = copy.number;
    RETURN cardinality(doomed);
END $$ SET lock_timeout = '500ms';

-- The event whose stale copy is next to go, and its notes so far. It has no tenant if it is no longer here.
-- It is kept first, since its day may be truncated on the strength of that copy.
CREATE OR REPLACE FUNCTION hookd.next_stale_copy() RETURNS TABLE (event_id uuid, tenant text, notes bigint[])
LANGUAGE plpgsql AS $$
BEGIN
    SELECT s.event_id INTO event_id FROM hookd.stale_copies s ORDER BY id LIMIT 1;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    notes := ARRAY(SELECT id FROM hookd.stale_copies s WHERE s.event_id = next_stale_copy.event_id);
    IF NOT event_id <@ (SELECT ids FROM hookd.partitioned) THEN
        PERFORM hookd.lock_history();
        PERFORM hookd.keep(ARRAY[event_id]);
    END IF;
    -- A copy that is waiting to be dropped must not take the event with it.
    UPDATE hookd.copies SET versions[array_position(events, event_id)] = NULL
     WHERE event_id = ANY (events) AND versions IS NOT NULL;
    tenant := (SELECT v.tenant FROM hookd.find_events(ARRAY[event_id]) v);
    RETURN NEXT;
END $$ SET lock_timeout = '500ms';

-- A copy, for the daemon to hand on to later statements. The first two columns are NULL if it is empty.
CREATE OR REPLACE FUNCTION hookd.describe_copy(c hookd.copies)
RETURNS TABLE (first uuid, last uuid, copy bigint, events text, reached uuid, day text, day_low uuid, day_high uuid)
LANGUAGE sql STABLE AS $$
    SELECT c.events[1], c.events[cardinality(c.events)], c.number, c.events::text, c.reached,
           to_char(day, 'YYYYMMDD'), hookd.first_id_of(day), hookd.first_id_of(day + 1)
      FROM hookd.day_of(c.events[1]) AS day WHERE c.number IS NOT NULL
$$;
