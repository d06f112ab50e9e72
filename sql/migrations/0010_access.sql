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
