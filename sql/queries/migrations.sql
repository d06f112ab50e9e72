-- name: inspect_server
SELECT current_setting('server_version_num')::integer, current_setting('server_encoding'),
       EXISTS (SELECT FROM pg_tables WHERE schemaname = 'hookd' AND tablename = 'migrations');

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

-- name: give_way
-- A statement that waits for a table's lock makes all later users of that table wait behind it.
SET LOCAL lock_timeout = '200ms';

-- name: version
SELECT coalesce(max(version), 0) FROM hookd.migrations;

-- name: record
INSERT INTO hookd.migrations (version, name) VALUES (@version::integer, @name::text);
