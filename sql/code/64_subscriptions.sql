-- What an endpoint wanted at a past moment, and so why it did not get an event.

-- Since when the endpoint is known to have wanted what it wants now. Changes have been recorded from
-- migration 26 on. Before that, only `updated_at` tells that there was none.
CREATE OR REPLACE FUNCTION hookd.subscribed_since(e hookd.endpoints) RETURNS timestamptz LANGUAGE sql STABLE
RETURN coalesce((SELECT max(until) FROM hookd.former_subscriptions WHERE endpoint_id = e.id),
                least(e.updated_at,
                      greatest(e.created_at, (SELECT applied_at FROM hookd.migrations WHERE version = 26))));

-- An endpoint keeps its latest 20 former subscriptions.
CREATE OR REPLACE FUNCTION hookd.note_former_subscription() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO hookd.former_subscriptions
           (endpoint_id, since, until, disabled, event_types, channels, filter, filter_test)
    VALUES (OLD.id, hookd.subscribed_since(OLD), clock_timestamp(), OLD.status = 'disabled', OLD.event_types,
            OLD.channels, OLD.filter, OLD.filter_test)
        ON CONFLICT DO NOTHING;
    DELETE FROM hookd.former_subscriptions WHERE endpoint_id = OLD.id AND until = ANY (ARRAY(
        SELECT until FROM hookd.former_subscriptions WHERE endpoint_id = OLD.id ORDER BY until DESC OFFSET 20));
    RETURN NULL;
END $$;

CREATE TRIGGER note_former_subscription AFTER UPDATE ON hookd.endpoints FOR EACH ROW
    WHEN ((OLD.status = 'disabled', OLD.status = 'deleted', OLD.event_types, OLD.channels, OLD.filter::text)
          IS DISTINCT FROM
          (NEW.status = 'disabled', NEW.status = 'deleted', NEW.event_types, NEW.channels, NEW.filter::text))
    EXECUTE FUNCTION hookd.note_former_subscription();

-- The subscription that held at `moment`. There is no row if that is no longer known.
CREATE OR REPLACE FUNCTION hookd.subscription_at(e hookd.endpoints, moment timestamptz)
RETURNS SETOF hookd.former_subscriptions LANGUAGE sql STABLE AS $$
    SELECT * FROM (SELECT * FROM hookd.former_subscriptions WHERE endpoint_id = e.id
                    UNION ALL
                   SELECT e.id, hookd.subscribed_since(e), 'infinity', e.status = 'disabled', e.event_types,
                          e.channels, e.filter, e.filter_test) known
     WHERE since <= moment AND moment < until LIMIT 1
$$;

-- When an event was accepted, with the fraction of the millisecond that its id holds.
CREATE OR REPLACE FUNCTION hookd.exact_event_time(event_id uuid) RETURNS timestamptz LANGUAGE sql STABLE
RETURN hookd.event_time(event_id)
     + (get_byte(uuid_send(event_id), 6) % 16 * 256 + get_byte(uuid_send(event_id), 7)) * interval '1 ms' / 4096;

-- The first part of a subscription that an event fails, apart from the filter; NULL if there is none.
CREATE OR REPLACE FUNCTION hookd.unwanted_for(was hookd.former_subscriptions, type text, channels text[])
RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN NOT type LIKE ANY (hookd.type_patterns(was.event_types)) THEN 'type'
            WHEN was.channels IS NOT NULL AND (was.channels && channels) IS NOT TRUE THEN 'channels' END;
