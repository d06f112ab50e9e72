-- Who may call the API.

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
CREATE INDEX keys_by_tenant ON hookd.keys (tenant, id);
CREATE INDEX keys_not_portal ON hookd.keys (id) WHERE role <> 'portal';
CREATE INDEX keys_by_expiry ON hookd.keys (expires_at) WHERE expires_at IS NOT NULL;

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
