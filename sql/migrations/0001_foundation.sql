-- What every later table and query builds on: shared settings, refusals, ids and visibility.
--
-- Daemons of different releases share a database, so these classes of advisory lock never change:
--
--   1752132400  migrating           1752132403  reopening deliveries   1752132412  roll-ups
--   1752132401  a shard's owner     1752132410  an encryption key      1752132413  history
--   1752132402  a live dispatcher   1752132411  alerts                 1752132499  a quick session

-- The settings that the database itself applies. Each daemon writes its own as it starts.
CREATE TABLE hookd.settings (
    only_row       boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    max_event_size integer NOT NULL DEFAULT 1048576,
    retry_schedule interval[] NOT NULL DEFAULT '{}',
    retry_window   interval
);
INSERT INTO hookd.settings DEFAULT VALUES;

-- Fails the transaction with an error meant for the caller. The SQLSTATE is HK and an HTTP status.
CREATE FUNCTION hookd.refuse(status integer, code text, detail text, field text DEFAULT '',
                             item integer DEFAULT NULL)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RAISE USING ERRCODE = 'HK' || status, MESSAGE = detail, CONSTRAINT = code, COLUMN = field,
                DATATYPE = coalesce(item::text, '');
END $$;

-- A version 7 UUID. The 12 bits after the version hold a fraction of the millisecond (RFC 9562,
-- section 6.2, method 3), so that events sort in the order they were accepted.
CREATE FUNCTION hookd.event_tick() RETURNS bigint LANGUAGE sql VOLATILE
RETURN (date_part('epoch', clock_timestamp()) * 4096000)::bigint;

CREATE FUNCTION hookd.event_id(tick bigint, random bigint) RETURNS uuid LANGUAGE sql IMMUTABLE
RETURN encode(int8send((tick >> 12 << 16) | (7 << 12) | (tick & 4095))
              || int8send((1::bigint << 63) | (random & ~(3::bigint << 62))), 'hex')::uuid;

CREATE FUNCTION hookd.new_event_id() RETURNS uuid LANGUAGE sql VOLATILE
RETURN hookd.event_id(hookd.event_tick(),
                      ('x' || encode(substr(uuid_send(gen_random_uuid()), 9), 'hex'))::bit(64)::bigint);

-- The lowest id that an event accepted at `moment` can have.
CREATE FUNCTION hookd.first_event_id(moment timestamptz) RETURNS uuid LANGUAGE sql IMMUTABLE
RETURN rpad(lpad(to_hex(greatest(0, floor(extract(epoch FROM moment AT TIME ZONE 'UTC') * 1000))::bigint),
                 12, '0'), 32, '0')::uuid;

CREATE FUNCTION hookd.event_time(event_id uuid) RETURNS timestamptz LANGUAGE sql IMMUTABLE
RETURN to_timestamp(('x' || encode(substr(uuid_send(event_id), 1, 6), 'hex'))::bit(48)::bigint / 1000.0);

-- Any other object's id: the millisecond, then 20 bits of a counter. It sorts by time, and its low
-- bits spread endpoints evenly over the shards.
CREATE SEQUENCE hookd.id_counter AS integer MINVALUE 0 MAXVALUE 1048575 CYCLE;

CREATE FUNCTION hookd.first_id(moment timestamptz) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN least(greatest(0, floor(extract(epoch FROM moment AT TIME ZONE 'UTC') * 1000)),
             8796093022207)::bigint * 1048576;

CREATE FUNCTION hookd.new_id() RETURNS bigint LANGUAGE sql VOLATILE
RETURN hookd.first_id(clock_timestamp()) + nextval('hookd.id_counter');

-- Ids as the API shows them. src/base/id.c reads them back.
CREATE FUNCTION hookd.show_id(prefix text, id bigint) RETURNS text LANGUAGE sql IMMUTABLE
RETURN prefix || '_' || encode(int8send(id), 'hex');

CREATE FUNCTION hookd.show_delivery_id(event_id uuid, endpoint_id bigint) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN 'dlv_' || encode(uuid_send(event_id) || int8send(endpoint_id), 'hex');

-- Whether a caller may see a tenant's rows. `scope` is the caller's own tenant; or '' for every
-- tenant but the reserved one; or NULL for all.
CREATE FUNCTION hookd.visible(tenant text, scope text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN CASE WHEN scope IS NULL THEN true WHEN scope = '' THEN tenant <> 'hookd' ELSE tenant = scope END;

-- An optional filter. API queries are planned with their arguments, so an absent one folds away and
-- a present one can use an index.
CREATE FUNCTION hookd.matches(value anyelement, wanted anyelement) RETURNS boolean
LANGUAGE sql IMMUTABLE AS 'SELECT wanted IS NULL OR value = wanted';

CREATE FUNCTION hookd.within(value anyelement, since anyelement, until anyelement) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS 'SELECT (since IS NULL OR value >= since) AND (until IS NULL OR value < until)';

CREATE FUNCTION hookd.accepted_within(event_id uuid, since timestamptz, until timestamptz)
RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN (since IS NULL OR event_id >= hookd.first_event_id(since))
   AND (until IS NULL OR event_id < hookd.first_event_id(until));

CREATE FUNCTION hookd.jitter(gap interval) RETURNS interval LANGUAGE sql VOLATILE
RETURN make_interval(secs => date_part('epoch', gap) * (0.8 + 0.4 * random()));

CREATE FUNCTION hookd.count_in_words(count bigint, unit text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN count::text || ' ' || unit || CASE WHEN count = 1 THEN '' ELSE 's' END;

CREATE FUNCTION hookd.age_in_words(moment timestamptz) RETURNS text LANGUAGE sql STABLE STRICT
RETURN (SELECT hookd.count_in_words(greatest(0, floor(age / seconds))::bigint, unit)
          FROM date_part('epoch', now() - moment) AS age,
               (VALUES ('day', 86400), ('hour', 3600), ('minute', 60), ('second', 1)) units (unit, seconds)
         WHERE age >= seconds OR seconds = 1 ORDER BY seconds DESC LIMIT 1);
