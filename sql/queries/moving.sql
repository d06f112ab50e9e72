-- The first database's side of a pass of src/store/archive/move.c. Each statement is a transaction of its own.
-- The columns of a first row become parameters for later statements, on either database.

-- name: look
-- Whether the database has an archive, and whether something there should not wait for the next pass.
SELECT count(*) > 0,
       coalesce(bool_or(cleared < expired OR EXISTS (SELECT FROM hookd.stale_copies)
                        OR EXISTS (SELECT FROM hookd.loans WHERE high IS NULL)
                        OR EXISTS (SELECT FROM hookd.archive_erasures)), false)
  FROM hookd.archive;

-- name: take_turn
-- The turn ends with the session, and so also when its daemon is frozen.
SELECT set_config('idle_session_timeout', '1min', false), set_config('lock_timeout', '0', false),
       hookd.plan('no_table_scan', whole_session => true);
SELECT CASE WHEN @wait::boolean THEN pg_advisory_lock(1752132413, 2) IS NOT NULL
            ELSE pg_try_advisory_lock(1752132413, 2) END,
       set_config('lock_timeout', '1s', false);

-- name: start
-- An older daemon would take archived history for gone.
SELECT hookd.require_version(28);
INSERT INTO hookd.archive (moved_before) SELECT coalesce(min(day)::timestamptz, now()) FROM hookd.days ON CONFLICT DO NOTHING;
UPDATE hookd.archive SET age = @setting::interval WHERE age IS DISTINCT FROM @setting;
SELECT id AS source, copies, before::text, (extract(epoch FROM before) * 1000000)::bigint AS before_usec
  FROM hookd.archive,
       least(clock_timestamp(), coalesce(@given::timestamptz, now() - @age::interval, '0001-01-01Z')) AS before;

-- name: start_over
-- The archive has lost its latest copies, as after a failover. Those whose originals are still here are made again.
UPDATE hookd.closed_days SET copied = lower(ids), stage = 'closed' WHERE copied IS NOT NULL AND stage <> 'empty';
DELETE FROM hookd.copies;
SELECT drops > @archive_copies::bigint FROM hookd.archive;

-- name: close_day
-- Says whether a day is to be copied, and whether one that has been is still here.
SELECT hookd.close_day_to_move(@before::timestamptz), EXISTS (SELECT FROM hookd.closed_days WHERE copied = upper(ids));

-- name: wait_for_writers
SELECT hookd.wait_for_day_writers();

-- name: pick_from_day
SELECT * FROM hookd.describe_copy((SELECT copy FROM hookd.pick_from_day() copy));

-- name: pick_events
SELECT * FROM hookd.describe_copy(
    (SELECT copy FROM hookd.pick_events(@before::timestamptz, @only_kept::boolean, @reached::uuid) copy));

-- name: pack
-- Each column is named after the array that archive.sql's `write` takes it in. Events and attempts are not
-- joined: the planner expects a few rows of each, and would compare every pair.
WITH counted AS MATERIALIZED (
    SELECT jsonb_object_agg(event_id, attempts) AS by_event
      FROM (SELECT event_id, count(*) AS attempts
              FROM hookd.attempts_to_copy(@events::uuid[], @first::uuid, @last::uuid) GROUP BY event_id) counts
)
SELECT event_id AS event_ids, hookd.archive_tick(hookd.event_time(event_id)) AS ticks,
       coalesce(octet_length(data), 0) AS sizes,
       coalesce(((SELECT by_event FROM counted)->event_id::text)::integer, 0) AS attempt_counts, tenant AS tenants,
       type AS types, reference AS "references", idempotency_key AS keys, hookd.labels(channels, tags) AS labels,
       hookd.pack_event(v) AS packed_events, data AS packed_data
  FROM hookd.events v
 WHERE event_id = ANY (@events) AND event_id BETWEEN @first AND @last ORDER BY event_id;
SELECT event_id AS attempt_events, endpoint_id AS attempt_endpoints, (attempt).started_at AS attempt_times,
       number AS attempt_numbers, hookd.archive_tick(hookd.event_time(event_id)) AS attempt_ticks,
       hookd.archive_tick((attempt).started_at) AS started_ticks,
       coalesce((attempt).status_code / 100 * 100, 0) AS status_classes, (attempt).outcome = 'succeeded' AS succeeded,
       (attempt).outcome = 'uncertain' AS uncertain, (delivery).status = 'delivered' AS delivered,
       v.tenant AS attempt_tenants, v.type AS attempt_types, hookd.labels(v.channels, v.tags) AS attempt_labels,
       hookd.pack_attempt(attempt, delivery) AS packed_attempts
  FROM hookd.attempts_to_copy(@events::uuid[], @first::uuid, @last::uuid) copied,
       LATERAL (SELECT tenant, type, channels, tags FROM hookd.events
                 WHERE event_id = copied.event_id AND event_id BETWEEN @first AND @last LIMIT 1) v
 ORDER BY event_id, endpoint_id, number;

-- name: end_copy
SELECT hookd.end_copy();

-- name: drop_copied
-- Gives how many events it dropped, and whether any copy was waiting.
SELECT hookd.drop_copied(@before::timestamptz), EXISTS (SELECT FROM hookd.copies WHERE made_at IS NOT NULL);

-- name: let_retention_go_on
SELECT pg_advisory_unlock(1752132413, 1) FROM pg_locks
 WHERE pid = pg_backend_pid() AND locktype = 'advisory' AND classid = 1752132413 AND objid = 1;

-- name: next_stale_copy
SELECT event_id, tenant, notes::text FROM hookd.next_stale_copy();

-- name: end_stale_copy
DELETE FROM hookd.stale_copies WHERE id = ANY (@notes::bigint[]);

-- name: next_erasure
SELECT id AS erasure, day AS erasure_day, owner AS erasure_tenant, low AS erasure_low, high AS erasure_high,
       refs::text AS erasure_references, 0 AS erasure_count
  FROM hookd.archive_erasures ORDER BY stage_began LIMIT 1;

-- name: erase_remains
-- These stayed here when an alert was archived, and may quote it. Only the archive knows whom the alert is about.
DELETE FROM hookd.drills WHERE event_id = ANY (@erasure_events::uuid[]);
DELETE FROM hookd.reconciliations WHERE event_id = ANY (@erasure_events::uuid[]);

-- name: note_erased
SELECT hookd.note_archive_erased(@erasure::bigint, @erasure_day::text, @erasure_count::integer);

-- name: loans_in_turn
-- Each tenant's oldest request.
SELECT ARRAY(SELECT id::text FROM (SELECT DISTINCT ON (tenant) id FROM hookd.loans WHERE high IS NULL ORDER BY tenant, id) oldest
              ORDER BY oldest.id LIMIT 20) AS loans;

-- name: locate_loan
SELECT found.*, true AS ascending, true AS with_data, 2000 AS most, l.endpoint_id, l.only_missed,
       (SELECT type_patterns FROM hookd.endpoints WHERE id = l.endpoint_id) AS patterns
  FROM hookd.loans l, hookd.locate(hookd.adjacent_id(l.low, 1), hookd.loan_end(l), NULL, l.tenant, NULL, NULL) found
 WHERE l.id = @loan::bigint;

-- name: grant_loan
-- Retention may have truncated a day since the loan was located. Then it stays asked for, and is served again.
SELECT hookd.hold_history();
UPDATE hookd.loans l SET high = coalesce(@edge::uuid, hookd.loan_end(l))
 WHERE id = @loan::bigint AND coalesce(@copies::bigint >= (SELECT drops FROM hookd.archive), true);
SELECT hookd.wake_borrowers(l) FROM hookd.loans l WHERE id = @loan::bigint;

-- name: find_expired
-- Old loans go too, since a walk that has ended does not give its loan back.
DELETE FROM hookd.loans WHERE asked_at < now() - interval '1 hour' AND high IS NOT NULL;
SELECT expired, to_char(hookd.day_of(expired), 'YYYYMMDD') AS day,
       hookd.first_id_of(hookd.day_of(expired)) AS day_low
  FROM hookd.archive WHERE cleared < expired;

-- name: end_expired
DELETE FROM hookd.archived_days WHERE newest < @expired::uuid;
DELETE FROM hookd.archived_tenants WHERE newest < @expired::uuid;
DELETE FROM hookd.archived_endpoints WHERE newest < @expired::uuid;
UPDATE hookd.archive SET cleared = @expired::uuid;

-- name: finish
UPDATE hookd.archive
   SET trouble = NULL,
       moved_before = greatest(moved_before, CASE WHEN @only_kept::boolean THEN date_trunc('day', @before::timestamptz)
                                                  ELSE @before END);

-- name: note_failure
-- The failure may have come in the middle of a transaction.
ROLLBACK;
UPDATE hookd.archive SET trouble = @trouble::text;
