-- Ids: making them, reading the time in them, and showing them.

-- A version 7 UUID. The 12 bits after the version hold a fraction of the millisecond (RFC 9562,
-- section 6.2, method 3), so that events sort in the order they were accepted.
CREATE OR REPLACE FUNCTION hookd.event_tick() RETURNS bigint LANGUAGE sql VOLATILE
RETURN (date_part('epoch', clock_timestamp()) * 4096000)::bigint;

CREATE OR REPLACE FUNCTION hookd.event_id(tick bigint, random bigint) RETURNS uuid LANGUAGE sql IMMUTABLE
RETURN encode(int8send((tick >> 12 << 16) | (7 << 12) | (tick & 4095))
              || int8send((1::bigint << 63) | (random & ~(3::bigint << 62))), 'hex')::uuid;

CREATE OR REPLACE FUNCTION hookd.new_event_id() RETURNS uuid LANGUAGE sql VOLATILE
RETURN hookd.event_id(hookd.event_tick(),
                      ('x' || encode(substr(uuid_send(gen_random_uuid()), 9), 'hex'))::bit(64)::bigint);

-- The lowest id that an event accepted at `moment` can have.
CREATE OR REPLACE FUNCTION hookd.first_event_id(moment timestamptz) RETURNS uuid LANGUAGE sql IMMUTABLE
RETURN rpad(lpad(to_hex(greatest(0, floor(extract(epoch FROM moment AT TIME ZONE 'UTC') * 1000))::bigint),
                 12, '0'), 32, '0')::uuid;

CREATE OR REPLACE FUNCTION hookd.event_time(event_id uuid) RETURNS timestamptz LANGUAGE sql IMMUTABLE
RETURN to_timestamp(('x' || encode(substr(uuid_send(event_id), 1, 6), 'hex'))::bit(48)::bigint / 1000.0);

CREATE OR REPLACE FUNCTION hookd.first_id(moment timestamptz) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN least(greatest(0, floor(extract(epoch FROM moment AT TIME ZONE 'UTC') * 1000)),
             8796093022207)::bigint * 1048576;

CREATE OR REPLACE FUNCTION hookd.new_id() RETURNS bigint LANGUAGE sql VOLATILE
RETURN hookd.first_id(clock_timestamp()) + nextval('hookd.id_counter');

-- Ids as the API shows them. src/base/id.c reads them back.
CREATE OR REPLACE FUNCTION hookd.show_id(prefix text, id bigint) RETURNS text LANGUAGE sql IMMUTABLE
RETURN prefix || '_' || encode(int8send(id), 'hex');

CREATE OR REPLACE FUNCTION hookd.show_delivery_id(event_id uuid, endpoint_id bigint) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN 'dlv_' || encode(uuid_send(event_id) || int8send(endpoint_id), 'hex');

CREATE OR REPLACE FUNCTION hookd.show_attempt_id(event_id uuid, endpoint_id bigint, number integer) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN 'att_' || encode(uuid_send(event_id) || int8send(endpoint_id) || int4send(number), 'hex');

-- NULL for a text that is no endpoint's id.
CREATE OR REPLACE FUNCTION hookd.read_endpoint_id(shown text) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN CASE WHEN shown ~ '^ep_[0-9a-f]{16}$' THEN ('x' || substr(shown, 4))::bit(64)::bigint END;
