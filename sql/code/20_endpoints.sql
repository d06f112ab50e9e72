-- Endpoints: the columns that triggers keep.

CREATE OR REPLACE FUNCTION hookd.type_patterns(event_types text[]) RETURNS text[] LANGUAGE sql IMMUTABLE STRICT
RETURN ARRAY(SELECT hookd.like_pattern(name) FROM unnest(event_types) AS name);

CREATE OR REPLACE FUNCTION hookd.time_paused(endpoint hookd.endpoints) RETURNS interval LANGUAGE sql STABLE
RETURN endpoint.paused_for
     + coalesce(make_interval(secs => date_part('epoch', now() - endpoint.paused_at)), '0');

-- An endpoint's sealed signing secrets, newest first.
CREATE OR REPLACE FUNCTION hookd.secrets_of(e hookd.endpoints) RETURNS TABLE (secret text, until bigint)
LANGUAGE sql IMMUTABLE AS $$
    SELECT e.secret, NULL WHERE e.secret IS NOT NULL
     UNION ALL
    SELECT retired->>'secret', (retired->>'until')::bigint FROM jsonb_array_elements(e.old_secrets) AS retired
$$;

-- Enough to know a secret again among an endpoint's ten, and too little to give it away.
CREATE OR REPLACE FUNCTION hookd.secret_mark(sealed text) RETURNS text LANGUAGE sql STABLE
RETURN encode(substr(sha256(convert_to(sealed, 'UTF8')), 1, 5), 'hex');

-- What shapes an endpoint's requests, besides its url and format. It holds no secret.
-- hookd.endpoint_at() reads it back.
CREATE OR REPLACE FUNCTION hookd.request_form(e hookd.endpoints) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN jsonb_build_object(
        'headers', ARRAY(SELECT jsonb_object_keys(e.headers)),
        'has_credentials', e.url_credentials IS NOT NULL OR e.oauth2 IS NOT NULL,
        'signature', coalesce(e.later_signature, e.signature), 'signature_format', e.signature_format,
        'send_fingerprint', e.send_fingerprint, 'template', e.template::text,
        'signers', ARRAY(SELECT jsonb_build_object('mark', hookd.secret_mark(secret), 'until', until)
                           FROM hookd.secrets_of(e)));
END $$;

CREATE OR REPLACE FUNCTION hookd.derive_endpoint() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.event_types IS DISTINCT FROM OLD.event_types THEN
        NEW.type_patterns := hookd.type_patterns(NEW.event_types);
    END IF;
    NEW.txid := pg_current_xact_id();
    NEW.paused_at := CASE WHEN NEW.status = 'paused' THEN now() END;
    NEW.disabled_reason := CASE WHEN NEW.status = 'disabled'
                                THEN coalesce(NEW.disabled_reason, 'manual') END;
    NEW.disabled_at := CASE WHEN NEW.status <> 'disabled' THEN NULL
                            WHEN OLD.status = 'disabled' THEN OLD.disabled_at ELSE now() END;
    IF TG_OP = 'UPDATE' THEN
        NEW.paused_for := hookd.time_paused(OLD);
        NEW.version := OLD.version + 1;
        NEW.revision := OLD.revision
                      + ((NEW.url, NEW.format, NEW.key_header_digest, hookd.request_form(NEW)) IS DISTINCT FROM
                         (OLD.url, OLD.format, OLD.key_header_digest, hookd.request_form(OLD)))::integer;
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER derive BEFORE INSERT OR UPDATE ON hookd.endpoints
    FOR EACH ROW EXECUTE FUNCTION hookd.derive_endpoint();

CREATE OR REPLACE FUNCTION hookd.record_endpoint() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        INSERT INTO hookd.endpoint_health (endpoint_id) VALUES (NEW.id);
    END IF;
    IF NEW.revision IS DISTINCT FROM OLD.revision THEN
        INSERT INTO hookd.endpoint_revisions
        VALUES (NEW.id, NEW.revision, NEW.url, NEW.format, NEW.key_header_digest);
        UPDATE hookd.endpoint_revisions SET form = hookd.request_form(OLD)
         WHERE endpoint_id = OLD.id AND revision = OLD.revision;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER record AFTER INSERT OR UPDATE ON hookd.endpoints
    FOR EACH ROW EXECUTE FUNCTION hookd.record_endpoint();
