-- Retention. An event goes or stays whole, with all its deliveries and attempts: a replay would take
-- a delivery that was dropped alone for one that was never made.
--
-- An expired day is closed to writes, what is still needed moves to the kept partitions, and the rest
-- is truncated. Its empty partitions are detached and dropped afterwards, since that alone has to
-- wait for applications' transactions.

CREATE OR REPLACE FUNCTION hookd.partitions_of(day date) RETURNS TABLE (parent text, child regclass)
LANGUAGE sql STABLE AS $$
    SELECT 'hookd.' || name || '_daily', to_regclass('hookd.' || name || to_char(day, '_YYYYMMDD'))
      FROM unnest(hookd.history_tables()) AS name
$$;

CREATE OR REPLACE FUNCTION hookd.keep(events uuid[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    parent text;
BEGIN
    IF events = '{}' THEN
        RETURN; -- the planner rules out no partition by an empty array
    END IF;
    FOREACH parent IN ARRAY hookd.history_tables() LOOP
        EXECUTE format('UPDATE hookd.%I SET kept = true WHERE event_id = ANY ($1) AND NOT kept', parent)
          USING events;
    END LOOP;
END $$;

-- Outlasts the transactions that may have chosen a partition before its day was closed. Publishers
-- write neither of these tables, so none is waited for.
CREATE OR REPLACE FUNCTION hookd.wait_for_history_writers() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    writers text[];
BEGIN
    FOR look IN 1..50 LOOP
        writers := ARRAY(
            SELECT virtualtransaction FROM pg_locks
             WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database())
               AND relation IN ('hookd.attempts'::regclass, 'hookd.closed_deliveries'::regclass)
               AND mode = 'RowExclusiveLock' AND (writers IS NULL OR virtualtransaction = ANY (writers)));
        IF writers = '{}' THEN
            RETURN;
        END IF;
        PERFORM pg_sleep(0.02);
    END LOOP;
    RAISE lock_not_available USING MESSAGE = 'a transaction that writes history is still open';
END $$;

-- Keeps the next events that have a delivery or an attempt outside the day's partitions. Gives the last, if any.
-- An attempt has no delivery if a replay of missed events made it, and was then withdrawn.
CREATE OR REPLACE FUNCTION hookd.keep_slice(closing hookd.closed_days, most integer) RETURNS uuid
LANGUAGE plpgsql AS $$
DECLARE
    low uuid := coalesce(closing.reached, lower(closing.ids));
    events uuid[] := ARRAY(
        SELECT event_id FROM (SELECT event_id FROM hookd.queue
                               UNION ALL SELECT event_id FROM hookd.closed_deliveries_kept
                               UNION ALL SELECT event_id FROM hookd.attempts_kept) needed
         WHERE (event_id > low OR event_id = low AND closing.reached IS NULL)
           AND event_id >= low AND event_id < upper(closing.ids)
         ORDER BY event_id LIMIT most);
BEGIN
    IF events <> '{}' THEN
        PERFORM hookd.lock_history();
        PERFORM hookd.keep(events);
    END IF;
    RETURN events[cardinality(events)];
END $$;

-- Keeps what came to be needed behind the move's back, and frees the rest. Gives its size.
CREATE OR REPLACE FUNCTION hookd.empty_day(closing hookd.closed_days) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    tables text;
    bytes bigint;
BEGIN
    SELECT string_agg(child::text, ', '), sum(pg_total_relation_size(child)) INTO tables, bytes
      FROM hookd.partitions_of(closing.day);
    -- This lock delays no reader or writer, and a second's wait for it makes autovacuum give way.
    SET LOCAL lock_timeout = '3s';
    EXECUTE format('LOCK %s IN SHARE UPDATE EXCLUSIVE MODE', tables);
    SET LOCAL lock_timeout = '500ms';
    PERFORM hookd.lock_history();
    -- Live traffic queues behind the others.
    SET LOCAL lock_timeout = '50ms';
    EXECUTE format('LOCK %s IN SHARE MODE', tables);
    PERFORM hookd.keep(ARRAY(
        SELECT event_id FROM hookd.queue WHERE txid >= closing.began_txid AND event_id <@ closing.ids
         UNION
        SELECT event_id FROM hookd.closed_deliveries_kept
         WHERE event_id >= lower(closing.ids) AND event_id < upper(closing.ids)
           AND closed_at >= closing.began_at - interval '5 minutes'
         UNION
        SELECT event_id FROM hookd.attempts_kept
         WHERE event_id >= lower(closing.ids) AND event_id < upper(closing.ids)
           AND started_at >= closing.began_at - interval '5 minutes'));
    IF closing.copied IS NOT NULL THEN
        PERFORM hookd.keep(ARRAY(SELECT event_id FROM hookd.events_in_use WHERE event_id <@ closing.ids));
        PERFORM hookd.note_drop((SELECT copies FROM hookd.archive), lower(closing.ids), upper(closing.ids));
    END IF;
    EXECUTE format('TRUNCATE %s', tables);
    RETURN bytes;
END $$;

-- One step towards emptying the oldest closed day that does not wait to be copied to the archive.
CREATE OR REPLACE FUNCTION hookd.step_day(most integer) RETURNS hookd.progress LANGUAGE plpgsql AS $$
DECLARE
    closing hookd.closed_days;
    bytes bigint;
BEGIN
    -- The lock keeps the day from being copied again while it is truncated.
    SELECT * INTO closing FROM hookd.closed_days WHERE stage <> 'empty' AND (copied < upper(ids)) IS NOT TRUE
     ORDER BY day LIMIT 1 FOR UPDATE;
    IF NOT FOUND THEN
        RETURN (false, 0::bigint, 0::bigint, NULL::uuid);
    ELSIF closing.stage = 'closed' THEN
        PERFORM hookd.wait_for_history_writers();
        UPDATE hookd.closed_days
           SET stage = 'moving', began_at = now(), began_txid = pg_snapshot_xmin(pg_current_snapshot()),
               reached = NULL
         WHERE day = closing.day;
    ELSIF closing.stage = 'moving' THEN
        closing.reached := hookd.keep_slice(closing, most);
        UPDATE hookd.closed_days
           SET reached = closing.reached, stage = CASE WHEN closing.reached IS NULL THEN 'moved' ELSE stage END
         WHERE day = closing.day;
    ELSE
        bytes := hookd.empty_day(closing);
        UPDATE hookd.closed_days SET stage = 'empty' WHERE day = closing.day;
    END IF;
    RETURN (true, num_nonnulls(bytes)::bigint, coalesce(bytes, 0), NULL::uuid);
END $$ SET lock_timeout = '500ms';

-- A delivery that ended among the kept, such as a replayed dead letter, counts from its end.
CREATE OR REPLACE FUNCTION hookd.unneeded(events uuid[], before timestamptz) RETURNS uuid[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT unnest(events)
                 EXCEPT SELECT event_id FROM hookd.queue WHERE event_id = ANY (events)
                 EXCEPT SELECT event_id FROM hookd.closed_deliveries_kept
                         WHERE event_id = ANY (events) AND (status = 'dead' OR closed_at >= before))
$$;

-- Looks at the next `most` events, and deletes those whose time has come.
CREATE OR REPLACE FUNCTION hookd.delete_events(before timestamptz, only_kept boolean, reached uuid, most integer)
RETURNS hookd.progress LANGUAGE plpgsql AS $$
DECLARE
    -- An event stays until the archive's copy has expired too, since that copy may be outdated.
    last constant uuid := least(hookd.first_event_id(before), (SELECT expired FROM hookd.archive));
    low constant uuid := coalesce(reached, hookd.first_event_id('epoch'));
    -- A slice stays within one span. Spans that have no kept event need no look of their own.
    high constant uuid := least(last, CASE
        WHEN NOT only_kept THEN hookd.span_end(low)
        ELSE hookd.span_end(coalesce((SELECT event_id FROM hookd.events_kept WHERE event_id > low
                                       ORDER BY event_id LIMIT 1), last)) END);
    slice uuid[] := ARRAY(SELECT event_id FROM hookd.events
                           WHERE (kept OR NOT only_kept) AND event_id > low AND event_id < high
                           ORDER BY event_id LIMIT most);
    doomed uuid[] := hookd.unneeded(slice, before);
    parent text;
BEGIN
    IF doomed <> '{}' THEN
        PERFORM hookd.lock_history();
        doomed := hookd.unneeded(doomed, before);
        FOREACH parent IN ARRAY hookd.history_tables() LOOP
            EXECUTE format('DELETE FROM hookd.%I WHERE event_id = ANY ($1)', parent) USING doomed;
        END LOOP;
    END IF;
    RETURN (cardinality(slice) = most OR high < last, cardinality(doomed)::bigint, 0::bigint,
            coalesce(slice[most], high));
END $$ SET lock_timeout = '500ms';
