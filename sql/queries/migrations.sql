-- Finding out which schema a database has, and recording each migration. See src/db/schema.h.
--
-- Daemons of different releases share a database, so these classes of advisory lock never change:
--
--   1752132400  migrating               1752132410  an encryption key   1752132415  writing the archive
--   1752132401  a shard's owner         1752132411  alerts              1752132416  a slow tenant's turn
--   1752132402  a live dispatcher       1752132412  roll-ups            1752132425  ordering keys
--   1752132403  reopening deliveries    1752132413  history             1752132431  storing lags
--   1752132404  a dispatcher's version  1752132414  a tenant's turn     1752132499  a quick session

-- name: inspect_server
SELECT current_setting('server_version_num')::integer, current_setting('server_encoding'),
       EXISTS (SELECT FROM pg_tables WHERE schemaname = 'hookd' AND tablename = 'migrations'),
       set_config('hookd.version', @version::text, false);

-- name: find_tables
SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'hookd' AND tablename = 'migrations'),
       EXISTS (SELECT FROM pg_tables WHERE schemaname = 'hookd' AND tablename = 'versions');

-- name: version
SELECT coalesce(max(version), 0) FROM hookd.migrations;

-- name: read_versions
-- The last column names a migration whose text has changed since it was applied.
SELECT code_version, code_checksum, oldest_daemon,
       (SELECT min(name) FROM hookd.migrations WHERE checksum <> (@checksums::text[])[version])
  FROM hookd.versions;

-- name: lock
-- Held until the commit, so that daemons that start together take turns.
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = 0;
SELECT set_config('transaction_timeout', '0', true) WHERE current_setting('transaction_timeout', true) <> '0';
SET LOCAL standard_conforming_strings = on;
SELECT pg_advisory_xact_lock(1752132400, 0);
-- Asked first, since CREATE SCHEMA IF NOT EXISTS needs a right that the schema's owner may lack.
DO $$ BEGIN IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'hookd') THEN CREATE SCHEMA hookd; END IF; END $$;
CREATE TABLE IF NOT EXISTS hookd.migrations (
    version    integer PRIMARY KEY,
    name       text NOT NULL,
    applied_at timestamptz NOT NULL DEFAULT now()
);

-- name: lock_relations
-- Takes every table and view before anything is changed. Live transactions take their locks in all
-- orders, so one of them often holds the next relation while it waits for one already taken here. Then
-- this lets go of everything, and starts again with the relation that it could not get.
--
-- A statement that waits for a lock makes all later users of that relation wait behind it, so no wait
-- is longer than 200 ms. The same limit stays in force for the rest of the transaction.
DO $$
DECLARE
    tables constant text := (SELECT string_agg(oid::regclass::text, ', ') FROM pg_class
                              WHERE relnamespace = 'hookd'::regnamespace AND relkind IN ('r', 'p')
                                AND NOT relispartition);
    -- LOCK on a view would also lock the system catalogs that it reads. Giving the view its own owner
    -- locks only the view.
    steps text[] := ARRAY(
        SELECT CASE relkind WHEN 'v' THEN format('ALTER VIEW %s OWNER TO %s', oid::regclass, relowner::regrole)
                            ELSE format('LOCK %s', oid::regclass) END
          FROM pg_class
         WHERE relnamespace = 'hookd'::regnamespace AND relkind IN ('r', 'p', 'v') AND NOT relispartition);
    step text;
BEGIN
    -- This lock delays no reader or writer, and a second's wait for it makes autovacuum give way.
    SET LOCAL lock_timeout = '3s';
    EXECUTE format('LOCK %s IN SHARE UPDATE EXCLUSIVE MODE', tables);
    SET LOCAL lock_timeout = '200ms';
    FOR try IN 1..50 LOOP
        BEGIN
            FOREACH step IN ARRAY steps LOOP
                EXECUTE step;
                SET LOCAL lock_timeout = '5ms';
            END LOOP;
            SET LOCAL lock_timeout = '200ms';
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            IF step = steps[1] OR try = 50 THEN
                RAISE;
            END IF;
            steps := step || array_remove(steps, step);
        END;
    END LOOP;
END $$;

-- name: try_to_lock_outside
-- For a migration that runs outside a transaction. Nobody waits for this lock in a statement, since
-- CREATE INDEX CONCURRENTLY waits for every older statement, and the two would deadlock.
SELECT pg_try_advisory_lock(1752132400, 1);

-- name: lift_time_limits
SELECT set_config(name, '0', false) FROM pg_settings
 WHERE name IN ('statement_timeout', 'lock_timeout', 'transaction_timeout');

-- name: unlock_outside
SELECT set_config(name, reset_val, false) FROM pg_settings
 WHERE name IN ('statement_timeout', 'lock_timeout', 'transaction_timeout');
SELECT pg_advisory_unlock(1752132400, 1);

-- name: record
INSERT INTO hookd.migrations (version, name) VALUES (@version::integer, @name::text);

-- name: record_versions
UPDATE hookd.versions SET code_version = @version::integer, code_checksum = @code_checksum::text;
UPDATE hookd.migrations SET checksum = (@checksums::text[])[version] WHERE checksum IS NULL;
