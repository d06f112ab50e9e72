-- Who may call the API, what they changed, and the endpoints' secrets.

-- API keys, and portal tokens, which are keys that expire. Revoking one deletes it.
CREATE TABLE hookd.keys (
    id         bigint PRIMARY KEY DEFAULT hookd.new_id(),
    hash       bytea NOT NULL UNIQUE, -- SHA-256
    name       text NOT NULL,
    role       text NOT NULL CHECK (role IN ('admin', 'publish', 'read', 'portal')),
    tenant     text COLLATE "C" CHECK (tenant NOT IN ('', 'hookd')),
    read_only  boolean NOT NULL,
    expires_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    CONSTRAINT portal_is_bounded CHECK (role <> 'portal' OR tenant IS NOT NULL AND expires_at IS NOT NULL)
);
CREATE INDEX ON hookd.keys (tenant, id);
CREATE INDEX ON hookd.keys (id) WHERE role <> 'portal';
CREATE INDEX ON hookd.keys (expires_at) WHERE expires_at IS NOT NULL;

CREATE VIEW hookd.api_keys AS
SELECT id AS _id, hookd.show_id('key', id) AS id, name, role, tenant, read_only, expires_at, created_at
  FROM hookd.keys;

CREATE FUNCTION hookd.add_key(hash text, name text, role text, tenant text, read_only boolean,
                              ttl interval)
RETURNS SETOF hookd.api_keys LANGUAGE plpgsql AS $$
DECLARE
    made bigint;
BEGIN
    IF tenant = 'hookd' THEN
        PERFORM hookd.refuse(403, 'forbidden',
                             'the tenant "hookd" is reserved for admin keys with no tenant', 'tenant');
    END IF;
    INSERT INTO hookd.keys (hash, name, role, tenant, read_only, expires_at)
    VALUES (decode(hash, 'hex'), name, role, tenant, read_only, now() + ttl) RETURNING id INTO made;
    RETURN QUERY SELECT * FROM hookd.api_keys WHERE _id = made;
END $$;

CREATE TABLE hookd.audit (
    id         bigint PRIMARY KEY DEFAULT hookd.new_id(),
    key_id     bigint, -- none for admin_key and the command line
    key_name   text NOT NULL,
    role       text NOT NULL,
    action     text NOT NULL,
    object     text COLLATE "C",
    tenant     text COLLATE "C",
    fields     json NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX ON hookd.audit (tenant, id);
CREATE INDEX ON hookd.audit (object, id);
CREATE INDEX ON hookd.audit (key_id, id);

-- Tells the transaction's audit entry which row it is about, where the request cannot: the id of a
-- new one, or the tenant of one that is named by its id alone. The argument is the id's prefix.
CREATE FUNCTION hookd.note_subject() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    subject record := coalesce(NEW, OLD);
BEGIN
    IF coalesce(current_setting('hookd.subject', true), '') = '' THEN
        PERFORM set_config('hookd.subject', json_build_object(
            'id', hookd.show_id(TG_ARGV[0], subject.id), 'tenant', subject.tenant,
            'is_new', TG_OP = 'INSERT')::text, true);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER note AFTER INSERT ON hookd.endpoints
    FOR EACH ROW EXECUTE FUNCTION hookd.note_subject('ep');
CREATE TRIGGER note AFTER INSERT ON hookd.drills
    FOR EACH ROW EXECUTE FUNCTION hookd.note_subject('drl');
CREATE TRIGGER note_replay AFTER INSERT OR UPDATE ON hookd.replays
    FOR EACH ROW WHEN (NEW.kind = 'replay') EXECUTE FUNCTION hookd.note_subject('rpl');
CREATE TRIGGER note_purge AFTER INSERT OR UPDATE ON hookd.replays
    FOR EACH ROW WHEN (NEW.kind = 'purge') EXECUTE FUNCTION hookd.note_subject('prg');
CREATE TRIGGER note AFTER INSERT OR DELETE ON hookd.keys
    FOR EACH ROW EXECUTE FUNCTION hookd.note_subject('key');

-- An endpoint's old_secrets once `secret` has joined them. Those that have run out are dropped.
CREATE FUNCTION hookd.retire_secret(secret text, old_secrets jsonb, overlap interval) RETURNS jsonb
LANGUAGE plpgsql AS $$
DECLARE
    moment constant bigint := extract(epoch FROM now()) * 1000000;
    live constant jsonb := jsonb_path_query_array(coalesce(old_secrets, '[]'), '$[*] ? (@.until > $now)',
                                                  jsonb_build_object('now', moment));
BEGIN
    IF overlap = '0' THEN
        RETURN NULL;
    END IF;
    IF jsonb_array_length(live) + 2 > 10 THEN
        PERFORM hookd.refuse(409, 'too_many_secrets', 'an endpoint can have at most 10 live secrets: '
                             'wait for an overlap to end, or end them all with an overlap of "0s"');
    END IF;
    RETURN jsonb_build_object('secret', secret,
                              'until', moment + (extract(epoch FROM overlap) * 1000000)::bigint) || live;
END $$;

-- The ids of the encryption keys of the daemon that started last; the first is the one that seals.
-- Every stored value opens with one of them, or is not encrypted yet.
CREATE TABLE hookd.encryption (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    key_ids  text[] NOT NULL DEFAULT '{}'
);
INSERT INTO hookd.encryption DEFAULT VALUES;

-- sealed_with lists the keys that a row's values are under, and "plain". Statistics would keep
-- samples of values from before encryption was turned on.
ALTER TABLE hookd.endpoints
    ADD sealed_with text[],
    ALTER secret SET STATISTICS 0, ALTER old_secrets SET STATISTICS 0, ALTER headers SET STATISTICS 0,
    ALTER url_credentials SET STATISTICS 0, ALTER reconcile_credentials SET STATISTICS 0;
CREATE INDEX ON hookd.endpoints (sealed_with);

-- The sealed columns. Every string in them is a sealed value.
CREATE FUNCTION hookd.sealed_values(e hookd.endpoints) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_build_object('secret', e.secret, 'old_secrets', e.old_secrets, 'headers', e.headers,
                          'url_credentials', e.url_credentials,
                          'reconcile_credentials', e.reconcile_credentials);

CREATE FUNCTION hookd.track_seals() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    SELECT array_agg(DISTINCT coalesce(substring(value #>> '{}' FROM '^aes256gcm:(\w+):'), 'plain'))
      INTO NEW.sealed_with
      FROM jsonb_path_query(hookd.sealed_values(NEW), 'strict $.** ? (@.type() == "string")') AS value;
    -- The lock orders this write and a daemon's start, so that one of them sees the other.
    IF NEW.sealed_with IS DISTINCT FROM OLD.sealed_with
       AND NOT NEW.sealed_with <@ (SELECT key_ids || 'plain'::text FROM hookd.encryption FOR SHARE) THEN
        PERFORM hookd.refuse(503, 'encryption_key_retired',
                             'this daemon''s encryption_key has been retired; restart it with the new one');
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER track_seals
    BEFORE INSERT OR UPDATE OF secret, old_secrets, headers, url_credentials, reconcile_credentials
    ON hookd.endpoints FOR EACH ROW EXECUTE FUNCTION hookd.track_seals();

-- Refuses a starting daemon that lacks a key in use, and otherwise makes its keys the ones in force.
CREATE FUNCTION hookd.adopt_encryption_keys(offered text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    sealing constant text[] := (SELECT key_ids[:1] FROM hookd.encryption FOR UPDATE);
    lacking text;
BEGIN
    SELECT string_agg(DISTINCT key_id, ', ') INTO lacking
      FROM (SELECT sealed_with FROM hookd.endpoints UNION SELECT sealing) AS used, unnest(sealed_with) AS key_id
     WHERE key_id <> ALL (offered || 'plain'::text);
    IF lacking IS NOT NULL THEN
        PERFORM hookd.refuse(409, 'wrong_encryption_key', format(
            'this database''s secrets are encrypted with the key %s, and encryption_key %s', lacking,
            CASE WHEN offered = '{}' THEN 'is not set'
                 ELSE format('holds only %s; to change keys, list the new one first and keep the old one after it',
                             array_to_string(offered, ', ')) END));
    END IF;
    UPDATE hookd.encryption SET key_ids = offered WHERE key_ids <> offered;
END $$;

-- A dispatcher holds a shared advisory lock in class 1752132410 for each of its keys.
CREATE FUNCTION hookd.key_lock(key_id text) RETURNS integer LANGUAGE sql IMMUTABLE
RETURN ('x' || key_id)::bit(32)::integer;

CREATE FUNCTION hookd.daemons_without_key(key_id text) RETURNS bigint LANGUAGE sql
RETURN (SELECT count(*) FILTER (WHERE classid = 1752132402)
             - count(*) FILTER (WHERE classid = 1752132410 AND objid = hookd.key_lock(key_id)::oid)
          FROM pg_locks
         WHERE locktype = 'advisory' AND granted AND objsubid = 2
           AND database = (SELECT oid FROM pg_database WHERE datname = current_database()));

-- For an operator who has lost encryption_key. Each endpoint that it protected gets a new secret,
-- loses its headers and credentials, and is paused. Returns how many there were.
CREATE FUNCTION hookd.abandon_encryption_keys() RETURNS bigint LANGUAGE sql AS $$
    UPDATE hookd.encryption SET key_ids = '{}';
    WITH reset AS (
        UPDATE hookd.endpoints
           SET secret = CASE signature WHEN 'ed25519' THEN 'plain:whsk_' ELSE 'plain:whsec_' END
                     || encode(sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())), 'base64'),
               old_secrets = NULL, headers = NULL, key_header_digest = NULL, url_credentials = NULL,
               reconcile_credentials = NULL, updated_at = now(),
               status = CASE status WHEN 'active' THEN 'paused' ELSE status END
         WHERE sealed_with <> '{plain}'
        RETURNING 1
    )
    SELECT count(*) FROM reset;
$$;
