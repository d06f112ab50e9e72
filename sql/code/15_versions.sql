-- Fencing off a daemon that is too old for what the database holds.
--
-- During an upgrade, old daemons work beside new ones. That ends when something is stored that an old
-- daemon would ignore or get wrong: the transaction that stores it calls hookd.require_version().

CREATE OR REPLACE FUNCTION hookd.require_version(version integer) RETURNS void LANGUAGE sql AS $$
    UPDATE hookd.versions SET oldest_daemon = version WHERE oldest_daemon < version
$$;

-- The same for a transaction that may stay open for long, as an application's may. The version is
-- raised at the commit, so that other publishers do not wait for that row in the meantime.
CREATE OR REPLACE FUNCTION hookd.require_version_at_commit(needed integer) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT oldest_daemon FROM hookd.versions) < needed THEN
        INSERT INTO hookd.pending_fences (version) VALUES (needed) ON CONFLICT DO NOTHING;
    END IF;
    RETURN true;
END $$;

-- At the commit the role is the application's again, which has no right on hookd's tables.
CREATE OR REPLACE FUNCTION hookd.raise_pending_fence() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM hookd.require_version(NEW.version);
    DELETE FROM hookd.pending_fences WHERE txid = NEW.txid AND version = NEW.version;
    RETURN NULL;
END $$;

CREATE CONSTRAINT TRIGGER raise_at_commit AFTER INSERT ON hookd.pending_fences DEFERRABLE INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION hookd.raise_pending_fence();

-- Each session of a daemon states its version. 0.1.0 states none, and is version 20.
CREATE OR REPLACE FUNCTION hookd.admits(version integer, oldest_daemon integer) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN coalesce(version, 20) >= oldest_daemon;

-- Refuses the daemon that calls it, if that is fenced off.
CREATE OR REPLACE FUNCTION hookd.check_daemon() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM hookd.refuse(503, 'outdated_daemon', 'this hookd is too old for a feature that is in use; upgrade it')
       FROM hookd.versions
      WHERE NOT hookd.admits(nullif(current_setting('hookd.version', true), '')::integer, oldest_daemon);
    RETURN true;
END $$;

CREATE OR REPLACE FUNCTION hookd.fence() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    admitted boolean := hookd.check_daemon(); -- PERFORM would start one more statement in every claim
BEGIN
    RETURN NULL;
END $$;

-- Each of these fires for one thing that only a daemon does, in every version. Recording the result
-- of a request that is already in flight is not among them, so no outcome is lost to the fence.

-- Claiming deliveries, and claiming a drill's requests.
CREATE TRIGGER fence BEFORE UPDATE OF sent_revision ON hookd.queue
    FOR EACH STATEMENT EXECUTE FUNCTION hookd.fence();
CREATE TRIGGER fence AFTER UPDATE OF volley ON hookd.drill_requests
    FOR EACH ROW WHEN (NEW.volley IS NOT NULL) EXECUTE FUNCTION hookd.fence();
-- Any change through the API, since each writes to the audit trail.
CREATE TRIGGER fence BEFORE INSERT ON hookd.audit FOR EACH STATEMENT EXECUTE FUNCTION hookd.fence();
-- The probe behind /readyz.
CREATE TRIGGER fence BEFORE DELETE ON hookd.settings FOR EACH STATEMENT EXECUTE FUNCTION hookd.fence();
