-- Writes the events that dashboard.sql has left out straight into the archive, which is many times quicker than
-- moving them. Their packed columns are those of an event that has been moved.
SET LOCAL maintenance_work_mem = '512MB';

-- Building an index afterwards is quicker than adding each row to it.
CREATE TEMPORARY TABLE indexes ON COMMIT DROP AS
SELECT indexrelid::regclass::text AS name, replace(pg_get_indexdef(indexrelid), ' ON ONLY ', ' ON ') AS definition
  FROM pg_index
 WHERE indrelid IN ('hookd_archive.events'::regclass, 'hookd_archive.attempts'::regclass) AND NOT indisprimary;
DO $$ BEGIN EXECUTE (SELECT 'DROP INDEX ' || string_agg(name, ', ') FROM indexes); END $$;

INSERT INTO hookd_archive.events (event_id, tick, size, attempts, tenant, type, reference, idempotency_key,
                                  packed, packed_data)
SELECT event_id, floor(date_part('epoch', at) / 4), size, 2, tenant, type, 'reference' || n, 'key' || n, packed, packed_data
  FROM made, (SELECT size, packed, packed_data FROM hookd_archive.events LIMIT 1) moved
 WHERE NOT ({stored});

INSERT INTO hookd_archive.attempts (event_id, endpoint_id, started_at, number, tick, started_tick, status_class,
                                    succeeded, uncertain, delivered, tenant, type, packed)
SELECT event_id, endpoint_id, at, 1, tick, tick, 0, true, false, true, tenant, type,
       (SELECT packed FROM hookd_archive.attempts LIMIT 1)
  FROM sent, LATERAL (SELECT floor(date_part('epoch', at) / 4)) ticks (tick)
 WHERE NOT ({stored});

DO $$ BEGIN EXECUTE (SELECT string_agg(definition, '; ') FROM indexes); END $$;

-- What the first database notes of a move. The newest event of all stands in for a tenant's or an endpoint's own.
CREATE TEMPORARY VIEW archived AS SELECT newest, last_attempt_at FROM hookd.archived_days ORDER BY day DESC LIMIT 1;
INSERT INTO hookd.archived_tenants SELECT tenant, newest FROM hookd.tenants, archived
    ON CONFLICT (tenant) DO UPDATE SET newest = excluded.newest;
INSERT INTO hookd.archived_endpoints SELECT id, newest, last_attempt_at FROM hookd.endpoints, archived
    ON CONFLICT (endpoint_id) DO UPDATE SET newest = excluded.newest;
UPDATE hookd.archived_days d SET (newest, last_attempt_at) = (
    SELECT event_id, started_at FROM hookd_archive.attempts
     WHERE event_id < hookd.first_id_of(d.day + 1) ORDER BY event_id DESC LIMIT 1);
DROP VIEW archived;
