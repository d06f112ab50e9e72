-- Statements that run on the archive. So do those of finders.sql, and no others.
--
-- These must also run on Citus: no function of hookd's, no ctid, and nothing volatile in a change.

-- name: setup
-- Citus opens a connection for each shard that it reads at once, which costs more than it saves.
SELECT set_config(name, '1', false) FROM pg_settings WHERE name = 'citus.max_adaptive_executor_pool_size';

-- name: take_turn
-- Only the session with this lock writes to the archive. It ends if its daemon is frozen.
SELECT set_config('idle_session_timeout', '1min', false), set_config('lock_timeout', '5s', false);
SELECT pg_advisory_lock(1752132415, 1);

-- name: inspect
SELECT current_setting('server_version_num')::integer >= 140000 AND current_setting('server_encoding') = 'UTF8',
       EXISTS (SELECT FROM pg_tables WHERE schemaname = 'hookd_archive' AND tablename = 'migrations');

-- name: read_version
-- The second column names a migration whose text has changed since it was applied.
SELECT coalesce(max(version), 0), min(name) FILTER (WHERE checksum <> (@checksums::text[])[version])
  FROM hookd_archive.migrations;

-- name: begin_migrating
BEGIN;
SET LOCAL statement_timeout = 0;
SELECT pg_advisory_xact_lock(1752132415, 0);
-- Asked first, since CREATE SCHEMA IF NOT EXISTS needs a right that the schema's owner may lack.
DO $$ BEGIN IF to_regnamespace('hookd_archive') IS NULL THEN CREATE SCHEMA hookd_archive; END IF; END $$;
CREATE TABLE IF NOT EXISTS hookd_archive.migrations (
    version    integer PRIMARY KEY,
    name       text NOT NULL,
    applied_at timestamptz NOT NULL DEFAULT now(),
    checksum   text NOT NULL
);

-- name: record_migration
INSERT INTO hookd_archive.migrations (version, name, checksum) VALUES (@version::integer, @name::text, @checksum::text);

-- name: distribute
-- On Citus, spreads each partitioned table over the workers, with a tenant's rows of all of them together.
DO $$
DECLARE
    parent regclass;
BEGIN
    IF EXISTS (SELECT FROM pg_extension WHERE extname = 'citus') THEN
        FOR parent IN SELECT oid FROM pg_class
                       WHERE relnamespace = 'hookd_archive'::regnamespace AND relkind = 'p'
                         AND oid NOT IN (SELECT logicalrelid FROM pg_dist_partition WHERE partmethod = 'h')
        LOOP
            PERFORM create_distributed_table(parent, 'tenant');
        END LOOP;
    END IF;
END $$;

-- name: adopt
-- An archive that has no source yet takes this one, unless that has already moved history elsewhere.
INSERT INTO hookd_archive.source (id) SELECT @source::uuid WHERE @copies::bigint = 0 ON CONFLICT DO NOTHING;
SELECT coalesce(bool_or(id = @source::uuid), false), count(*) > 0, max(copies) < @copies::bigint,
       max(copies) AS archive_copies
  FROM hookd_archive.source;

-- name: open_day
-- The statements that make a day's partitions, if it has none. The statistics tell the planner that an endpoint has
-- one tenant. Otherwise it expects few rows of a busy endpoint, and sorts them all for each page.
SELECT string_agg(format('CREATE TABLE hookd_archive.%I PARTITION OF hookd_archive.%I FOR VALUES FROM (%L) TO (%L)',
                         parent || '_' || @day::text, parent, @day_low::text, @day_high::text), '; ')
       || format('; CREATE STATISTICS hookd_archive.%I (dependencies) ON tenant, endpoint_id FROM hookd_archive.%I',
                 'owners_' || @day, 'attempts_' || @day)
  FROM unnest('{events, attempts}'::text[]) AS parent
 WHERE to_regclass('hookd_archive.' || parent || '_' || @day) IS NULL
HAVING count(*) > 0;

-- name: write
-- Replaces whatever earlier copies there are of these events.
DELETE FROM hookd_archive.attempts WHERE event_id = ANY (@events::uuid[]) AND event_id BETWEEN @first::uuid AND @last::uuid;
DELETE FROM hookd_archive.events WHERE event_id = ANY (@events::uuid[]) AND event_id BETWEEN @first::uuid AND @last::uuid;
INSERT INTO hookd_archive.events (event_id, tick, size, attempts, tenant, type, reference, idempotency_key, labels,
                                  packed, packed_data)
SELECT * FROM unnest(@event_ids::uuid[], @ticks::integer[], @sizes::integer[], @attempt_counts::integer[], @tenants::text[],
                     @types::text[], @references::text[], @keys::text[], @labels::jsonb[], @packed_events::bytea[],
                     @packed_data::bytea[]);
INSERT INTO hookd_archive.attempts (event_id, endpoint_id, started_at, number, tick, started_tick, status_class,
                                    succeeded, uncertain, delivered, tenant, type, labels, packed)
SELECT * FROM unnest(@attempt_events::uuid[], @attempt_endpoints::bigint[], @attempt_times::timestamptz[],
                     @attempt_numbers::integer[], @attempt_ticks::integer[], @started_ticks::integer[],
                     @status_classes::integer[],
                     @succeeded::boolean[], @uncertain::boolean[], @delivered::boolean[], @attempt_tenants::text[],
                     @attempt_types::text[], @attempt_labels::jsonb[], @packed_attempts::bytea[]);
UPDATE hookd_archive.source SET copies = @copy::bigint;

-- name: count
-- Reads back what `write` has committed.
SELECT v.count, a.count, (coalesce(v.bytes, 0) + coalesce(a.bytes, 0))::bigint
  FROM (SELECT count(*), sum(octet_length(packed) + coalesce(octet_length(packed_data), 0)) AS bytes
          FROM hookd_archive.events WHERE event_id = ANY (@events::uuid[]) AND event_id BETWEEN @first::uuid AND @last::uuid) v,
       (SELECT count(*), sum(octet_length(packed)) AS bytes
          FROM hookd_archive.attempts WHERE event_id = ANY (@events) AND event_id BETWEEN @first AND @last) a;

-- name: forget
DELETE FROM hookd_archive.attempts WHERE tenant = @tenant::text AND event_id = @event_id::uuid;
DELETE FROM hookd_archive.events WHERE tenant = @tenant::text AND event_id = @event_id::uuid;

-- name: next_day_to_erase
-- The first day from @erasure_day on that has partitions, and its ids. All are NULL if there is none.
SELECT day AS erasure_day, rpad(lpad(to_hex(ms), 12, '0'), 32, '0')::uuid AS erasure_day_low,
       rpad(lpad(to_hex(ms + 86400000), 12, '0'), 32, '0')::uuid AS erasure_day_high
  FROM (SELECT min(substr(relname, 8)) AS day FROM pg_class
         WHERE relnamespace = 'hookd_archive'::regnamespace AND relname ~ '^events_\d{8}$'
           AND relname >= 'events_' || @erasure_day::text) found,
       LATERAL (SELECT (day::date - date '1970-01-01') * 86400000::bigint) start (ms);

-- name: next_to_erase
-- Up to 1,000 events of that day, which end with the one that brings their weight to 8 MiB.
SELECT array_agg(event_id)::text AS erasure_events, count(*) AS erasure_count
  FROM (SELECT event_id, sum(weight) OVER (ORDER BY event_id) - weight AS weight_before
          FROM (SELECT event_id, size + 1000::bigint * attempts AS weight FROM hookd_archive.events
                 WHERE tenant = @erasure_tenant::text AND event_id >= @erasure_low::uuid AND event_id < @erasure_high::uuid
                   AND event_id >= @erasure_day_low::uuid AND event_id < @erasure_day_high::uuid
                   AND (@erasure_references::text[] IS NULL OR reference = ANY (@erasure_references))
                 ORDER BY tick LIMIT 1000) slice) summed
 WHERE weight_before < 8 << 20
HAVING count(*) > 0;

-- name: erase
DELETE FROM hookd_archive.attempts
 WHERE tenant = @erasure_tenant::text AND event_id = ANY (@erasure_events::uuid[])
   AND event_id >= @erasure_day_low::uuid AND event_id < @erasure_day_high::uuid;
DELETE FROM hookd_archive.events
 WHERE tenant = @erasure_tenant::text AND event_id = ANY (@erasure_events::uuid[])
   AND event_id >= @erasure_day_low::uuid AND event_id < @erasure_day_high::uuid;

-- name: next_drop
-- The statement that drops the oldest day before @day, if there is one.
SELECT format('DROP TABLE hookd_archive.%I, hookd_archive.%I', replace(relname, 'events', 'attempts'), relname)
  FROM pg_class
 WHERE relnamespace = 'hookd_archive'::regnamespace AND relname ~ '^events_\d{8}$' AND relname < 'events_' || @day::text
 ORDER BY relname LIMIT 1;

-- name: next_slice
-- The last of the next events to delete from a day that has partly expired.
SELECT event_id AS last
  FROM (SELECT event_id FROM hookd_archive.events WHERE event_id >= @day_low::uuid AND event_id < @expired::uuid
         ORDER BY event_id LIMIT 2000) slice
 ORDER BY event_id DESC LIMIT 1;

-- name: delete_slice
DELETE FROM hookd_archive.attempts WHERE event_id BETWEEN @day_low::uuid AND @last::uuid;
DELETE FROM hookd_archive.events WHERE event_id BETWEEN @day_low::uuid AND @last::uuid;

-- name: fetch
-- Events, and their attempts: all of those in @whole, and those of the deliveries in @deliveries.
SELECT event_id AS lent_events, tenant AS lent_tenants, type AS lent_types, reference AS lent_references,
       idempotency_key AS lent_keys, packed AS packed_events, packed_data IS NOT NULL AS lent_unerased,
       CASE WHEN @with_data::boolean THEN packed_data END AS packed_data
  FROM hookd_archive.events
 WHERE tenant = ANY (@tenants::text[]) AND event_id = ANY (@event_ids::uuid[]) AND event_id BETWEEN @first::uuid AND @last::uuid;
SELECT event_id AS lent_attempts, endpoint_id AS lent_endpoints, started_at AS lent_times, packed AS packed_attempts
  FROM hookd_archive.attempts
 WHERE tenant = ANY (@tenants::text[]) AND event_id = ANY (@attempted::uuid[]) AND event_id BETWEEN @first::uuid AND @last::uuid
   AND (event_id = ANY (@whole::uuid[]) OR uuid_send(event_id) || int8send(endpoint_id) = ANY (@deliveries::bytea[]));
