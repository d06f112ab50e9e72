-- Tenants as applications: with an id that is never used again, and a uid that can be changed.

CREATE OR REPLACE FUNCTION hookd.application_id(made_at timestamptz, salt text) RETURNS text LANGUAGE sql STABLE
RETURN 'app_' || lpad(to_hex((extract(epoch FROM made_at) * 1000000)::bigint), 13, '0') || left(md5(salt), 14);

-- A new tenant's uid is its name, unless another application has taken that uid.
CREATE OR REPLACE FUNCTION hookd.record_application() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    new_id constant text := hookd.application_id(NEW.created_at, NEW.tenant);
BEGIN
    IF TG_OP = 'UPDATE' THEN
        UPDATE hookd.applications SET updated_at = clock_timestamp() WHERE tenant = NEW.tenant;
        RETURN NULL;
    END IF;
    INSERT INTO hookd.applications VALUES (NEW.tenant, new_id, NEW.tenant, NEW.created_at) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        INSERT INTO hookd.applications VALUES (NEW.tenant, new_id, NULL, NEW.created_at);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER record_application AFTER INSERT OR UPDATE ON hookd.tenants
    FOR EACH ROW EXECUTE FUNCTION hookd.record_application();

CREATE VIEW hookd.api_applications AS
SELECT a.id, a.uid, a.tenant, coalesce(t.name, a.tenant) AS name, t.metadata, l.rate_limit, t.created_at, a.updated_at
  FROM hookd.applications a JOIN hookd.tenants t USING (tenant) LEFT JOIN hookd.tenant_limits l USING (tenant);

-- The tenant of the application that has this id, or else this uid.
CREATE OR REPLACE FUNCTION hookd.find_application(name text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT tenant FROM hookd.applications WHERE id = name),
                    (SELECT tenant FROM hookd.applications WHERE uid = name));
END $$;

-- A key that is bound to a tenant could otherwise take a name under which another's events are published.
CREATE OR REPLACE FUNCTION hookd.check_unbound(scope text, field text) RETURNS void LANGUAGE sql AS $$
    SELECT hookd.refuse(403, 'forbidden', field || ': needs an admin key with no tenant', field) WHERE scope IS NOT NULL
$$;

CREATE OR REPLACE FUNCTION hookd.set_rate_limit(name text, rate float8, scope text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF rate IS DISTINCT FROM (SELECT rate_limit FROM hookd.tenant_limits WHERE tenant = name) THEN
        PERFORM hookd.check_unbound(scope, 'rate_limit');
        INSERT INTO hookd.tenant_limits (tenant, rate_limit) VALUES (name, rate)
            ON CONFLICT (tenant) DO UPDATE SET rate_limit = excluded.rate_limit;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION hookd.set_uid(name text, wanted text, scope text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF wanted IS DISTINCT FROM (SELECT uid FROM hookd.applications WHERE tenant = name) THEN
        PERFORM hookd.check_unbound(scope, 'uid');
        UPDATE hookd.applications SET uid = wanted WHERE tenant = name;
    END IF;
EXCEPTION WHEN unique_violation THEN
    PERFORM hookd.refuse(409, 'id_taken', 'uid: another application has it', 'uid');
END $$;

-- Makes an application, or finds the one that has this id or uid. The tenant is named by the uid. If there
-- is none, or a tenant has that name and another uid, it is named by the id.
CREATE OR REPLACE FUNCTION hookd.add_application(wanted_id text, wanted_uid text, title text, given_metadata json,
                                                 rate float8, scope text, OUT owner text, OUT created boolean)
LANGUAGE plpgsql AS $$
DECLARE
    new_id constant text := coalesce(wanted_id, hookd.application_id(clock_timestamp(), gen_random_uuid()::text));
    name_tried text;
BEGIN
    PERFORM hookd.check_unbound(scope, 'id') WHERE wanted_id IS NOT NULL;
    PERFORM hookd.check_unbound(scope, 'uid') WHERE wanted_uid IS DISTINCT FROM scope;
    created := false;
    FOREACH name_tried IN ARRAY array_remove(ARRAY[wanted_uid, new_id], NULL) || NULL::text LOOP
        -- An insert that finds its name taken has waited for the taker, so this sees a racing twin.
        owner := coalesce(hookd.find_application(wanted_id), hookd.find_application(wanted_uid));
        EXIT WHEN owner IS NOT NULL OR name_tried IS NULL;
        INSERT INTO hookd.tenants (tenant, name, metadata) VALUES (name_tried, title, given_metadata)
            ON CONFLICT DO NOTHING RETURNING tenant INTO owner;
        created := FOUND;
        EXIT WHEN created;
    END LOOP;
    IF owner IS NULL OR NOT hookd.visible(owner, scope) THEN
        PERFORM hookd.refuse(409, 'id_taken', 'another application has this id or uid');
    END IF;
    IF created THEN
        UPDATE hookd.applications SET id = new_id, uid = wanted_uid WHERE tenant = owner;
        PERFORM hookd.set_rate_limit(owner, rate, scope) WHERE rate IS NOT NULL;
    END IF;
    PERFORM set_config('hookd.subject', json_build_object('id', owner, 'tenant', owner, 'is_new', true)::text, true);
EXCEPTION WHEN unique_violation THEN
    PERFORM hookd.refuse(409, 'id_taken', 'another application has this id or uid');
END $$;

-- The tenant's endpoint that has this id, imported id or external id. A deleted one comes last.
CREATE OR REPLACE FUNCTION hookd.find_endpoint(owner text, name text) RETURNS SETOF hookd.endpoints
LANGUAGE plpgsql STABLE STRICT AS $$
DECLARE
    own_id constant bigint := hookd.read_endpoint_id(name);
BEGIN
    RETURN QUERY
    SELECT * FROM (SELECT * FROM hookd.endpoints WHERE id = own_id AND tenant = owner
                    UNION ALL
                   SELECT * FROM hookd.endpoints WHERE tenant = owner AND imported_id = name
                    UNION ALL
                   SELECT * FROM hookd.endpoints WHERE tenant = owner AND external_id = name AND status <> 'deleted') named
     ORDER BY status = 'deleted', external_id IS NOT DISTINCT FROM name, id DESC LIMIT 1;
END $$;

-- Some of an endpoint's fields, under the names that the whole has, for a fraction of the cost.
CREATE VIEW hookd.api_brief_endpoints AS
SELECT id AS _id, hookd.show_id('ep', id) AS id, imported_id, external_id, tenant,
       hookd.mask_url(url, url_credentials) AS url, description, status, event_types, channels, rate_limit, metadata,
       created_at, updated_at
  FROM hookd.endpoints;
