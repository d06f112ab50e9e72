-- Who receives what, and under which rules.

CREATE TABLE hookd.tenants (
    tenant     text COLLATE "C" PRIMARY KEY,
    name       text,
    email      text,
    metadata   json,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX tenants_by_age ON hookd.tenants (created_at, tenant);

CREATE DOMAIN hookd.guarantee AS text CHECK (VALUE IN ('at_least_once', 'at_most_once', 'reconcile'));

CREATE TABLE hookd.event_types (
    name           text COLLATE "C" PRIMARY KEY,
    description    text,
    example        json,
    schema         json,
    key_fields     text[],
    retry_schedule interval[],
    retry_window   interval,
    guarantee      hookd.guarantee,
    created_at     timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX event_types_by_age ON hookd.event_types (created_at, name);

-- A column marked "sealed" holds what src/policy/vault.h writes.
CREATE TABLE hookd.endpoints (
    id                    bigint PRIMARY KEY DEFAULT hookd.new_id(),
    tenant                text COLLATE "C" NOT NULL,
    external_id           text COLLATE "C",
    -- A deleted endpoint stays, without its secrets, for the history that names it.
    status                text NOT NULL CHECK (status IN ('active', 'paused', 'disabled', 'deleted')),
    disabled_reason       text,
    url                   text NOT NULL,
    url_credentials       text,  -- sealed
    reconcile_url         text,
    reconcile_credentials text,  -- sealed
    event_types           text[],
    channels              text[],
    guarantee             hookd.guarantee,
    retry_schedule        interval[],
    retry_window          interval,
    timeout               interval,
    max_concurrency       integer,
    rate_limit            double precision,
    format                text NOT NULL CHECK (format IN ('envelope', 'data')),
    headers               jsonb, -- names with sealed values
    key_header_digest     text,  -- of the endpoint's own idempotency-key header, to notice a change
    signature             text NOT NULL,
    signature_format      jsonb,
    secret                text,  -- sealed
    old_secrets           jsonb, -- [{"secret": sealed, "until": microseconds}], newest first
    send_fingerprint      boolean NOT NULL,
    auto_replay           boolean NOT NULL,
    disable_on_410        boolean NOT NULL,
    email                 text,
    description           text,
    metadata              json,

    -- Triggers keep the rest.
    type_patterns         text[], -- event_types, for LIKE
    version               integer NOT NULL DEFAULT 1,
    revision              integer NOT NULL DEFAULT 1,
    txid                  xid8 NOT NULL DEFAULT pg_current_xact_id(),
    paused_at             timestamptz,
    paused_for            interval NOT NULL DEFAULT '0', -- all earlier pauses together
    created_at            timestamptz NOT NULL DEFAULT clock_timestamp(),
    updated_at            timestamptz NOT NULL DEFAULT clock_timestamp(),
    sealed_with           text[] -- the keys that the sealed values are under, and "plain"
);
CREATE INDEX endpoints_by_tenant ON hookd.endpoints (tenant, id) WHERE status <> 'deleted';
CREATE INDEX endpoints_inactive ON hookd.endpoints (status, id) WHERE status IN ('paused', 'disabled');
CREATE UNIQUE INDEX endpoints_by_external_id ON hookd.endpoints (tenant, external_id)
    WHERE external_id IS NOT NULL AND status <> 'deleted';
CREATE INDEX endpoints_discover ON hookd.endpoints (txid);
CREATE INDEX endpoints_by_seal ON hookd.endpoints (sealed_with);
CREATE INDEX endpoints_deleted ON hookd.endpoints (updated_at) WHERE status = 'deleted';
-- Statistics would keep samples of values from before encryption was turned on.
ALTER TABLE hookd.endpoints
    ALTER secret SET STATISTICS 0, ALTER old_secrets SET STATISTICS 0, ALTER headers SET STATISTICS 0,
    ALTER url_credentials SET STATISTICS 0, ALTER reconcile_credentials SET STATISTICS 0;

-- Where and in what shape requests went. An attempt names its revision instead of repeating them.
CREATE TABLE hookd.endpoint_revisions (
    endpoint_id       bigint NOT NULL,
    revision          integer NOT NULL,
    url               text NOT NULL,
    format            text NOT NULL,
    key_header_digest text,
    PRIMARY KEY (endpoint_id, revision)
);

-- What the endpoint's owner knows, written when it changes so that the next owner knows it too.
CREATE TABLE hookd.endpoint_health (
    endpoint_id     bigint PRIMARY KEY,
    epoch           integer NOT NULL DEFAULT 0, -- raised by a reset; fences the owner's writes
    failures        integer NOT NULL DEFAULT 0, -- in a row, of any kind
    distress        integer NOT NULL DEFAULT 0, -- in a row, of the kinds that open the breaker
    failing_since   timestamptz,
    last_success_at timestamptz,                -- as of the last change to this row
    last_error      text,
    probe_gap       interval,                   -- these two are set while the breaker is open
    next_probe_at   timestamptz,
    hold_until      timestamptz,                -- from Retry-After
    last_failure_at timestamptz,
    notified_at     timestamptz,                -- of these failures
    alerted_since   timestamptz                 -- of an outage whose end is yet to be told; outlasts a reset
) WITH (fillfactor = 70);
-- A streak of failures leaves failing_since alone, so saving one stays a HOT update.
CREATE INDEX endpoint_health_failing_by_age ON hookd.endpoint_health (failing_since)
    WHERE failing_since IS NOT NULL;
CREATE INDEX endpoint_health_failing ON hookd.endpoint_health (endpoint_id)
    WHERE failing_since IS NOT NULL;

CREATE FUNCTION hookd.type_patterns(event_types text[]) RETURNS text[] LANGUAGE sql IMMUTABLE STRICT
RETURN ARRAY(SELECT replace(regexp_replace(name, '([\\%_])', '\\\1', 'g'), '*', '_%')
               FROM unnest(event_types) AS name);

CREATE FUNCTION hookd.time_paused(endpoint hookd.endpoints) RETURNS interval LANGUAGE sql STABLE
RETURN endpoint.paused_for
     + coalesce(make_interval(secs => date_part('epoch', now() - endpoint.paused_at)), '0');

CREATE FUNCTION hookd.derive_endpoint() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.type_patterns := hookd.type_patterns(NEW.event_types);
    NEW.txid := pg_current_xact_id();
    NEW.paused_at := CASE WHEN NEW.status = 'paused' THEN now() END;
    NEW.disabled_reason := CASE WHEN NEW.status = 'disabled'
                                THEN coalesce(NEW.disabled_reason, 'manual') END;
    IF TG_OP = 'UPDATE' THEN
        NEW.paused_for := hookd.time_paused(OLD);
        NEW.version := OLD.version + 1;
        NEW.revision := OLD.revision + ((NEW.url, NEW.format, NEW.key_header_digest) IS DISTINCT FROM
                                        (OLD.url, OLD.format, OLD.key_header_digest))::integer;
    END IF;
    RETURN NEW;
END $$;

CREATE TRIGGER derive BEFORE INSERT OR UPDATE ON hookd.endpoints
    FOR EACH ROW EXECUTE FUNCTION hookd.derive_endpoint();

CREATE FUNCTION hookd.record_endpoint() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        INSERT INTO hookd.endpoint_health (endpoint_id) VALUES (NEW.id);
    END IF;
    IF NEW.revision IS DISTINCT FROM OLD.revision THEN
        INSERT INTO hookd.endpoint_revisions
        VALUES (NEW.id, NEW.revision, NEW.url, NEW.format, NEW.key_header_digest);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER record AFTER INSERT OR UPDATE ON hookd.endpoints
    FOR EACH ROW EXECUTE FUNCTION hookd.record_endpoint();

-- The one routing rule.
CREATE FUNCTION hookd.wants(endpoint hookd.endpoints, type text, channels text[]) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN (endpoint.type_patterns IS NULL OR type LIKE ANY (endpoint.type_patterns))
   AND (endpoint.channels IS NULL OR coalesce(endpoint.channels && channels, false));

-- Long enough for the whole schedule at its worst jitter.
CREATE FUNCTION hookd.default_retry_window(schedule interval[]) RETURNS interval
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    gap interval;
    total interval := '0';
BEGIN
    FOREACH gap IN ARRAY schedule LOOP
        total := total + gap;
    END LOOP;
    RETURN greatest(make_interval(secs => date_part('epoch', total) * 1.25), '24 hours');
END $$;

-- A claim needs only this of the rules below.
CREATE FUNCTION hookd.guarantee_for(endpoints_own hookd.guarantee, type text) RETURNS TABLE (guarantee text)
LANGUAGE sql STABLE AS $$
    SELECT coalesce(endpoints_own, (SELECT t.guarantee FROM hookd.event_types t WHERE t.name = type),
                    'at_least_once')::text
$$;

-- The rules for one delivery: the endpoint's, else its event type's, else the settings'.
CREATE FUNCTION hookd.rules(endpoint hookd.endpoints, type text)
RETURNS TABLE (guarantee text, retry_schedule interval[], retry_window interval)
LANGUAGE sql STABLE AS $$
    SELECT g.guarantee,
           coalesce(endpoint.retry_schedule, t.retry_schedule,
                    (SELECT s.retry_schedule FROM hookd.settings s)),
           coalesce(endpoint.retry_window, t.retry_window,
                    (SELECT s.retry_window FROM hookd.settings s),
                    CASE WHEN coalesce(endpoint.retry_schedule, t.retry_schedule) IS NULL
                         THEN (SELECT hookd.default_retry_window(s.retry_schedule) FROM hookd.settings s)
                         ELSE hookd.default_retry_window(coalesce(endpoint.retry_schedule, t.retry_schedule))
                    END)
      FROM hookd.guarantee_for(endpoint.guarantee, rules.type) g
      LEFT JOIN hookd.event_types t ON t.name = rules.type
$$;
