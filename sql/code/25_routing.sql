-- Which endpoints get an event: those that subscribe to it, and whose filter on its data holds.
--
-- hookd.subscribes() is the rule for the first. It tries an endpoint's types and channels one by one,
-- which is quickest while they are few. A `wide` endpoint has many, so triggers list them in hookd.routes,
-- where an event looks up the few names that could match it. 23_filters.sql has the filters on data.

CREATE OR REPLACE FUNCTION hookd.subscribes(endpoint hookd.endpoints, type text, channels text[])
RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN (endpoint.type_patterns IS NULL OR type LIKE ANY (endpoint.type_patterns))
   AND (endpoint.channels IS NULL OR coalesce(endpoint.channels && channels, false));

CREATE OR REPLACE FUNCTION hookd.is_wide(event_types text[], channels text[]) RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN coalesce(cardinality(event_types) > 16 OR cardinality(channels) > 8, false);

-- Every pattern that matches the type. For a.b.c they are *, a.*, a.b.* and a.b.c.
CREATE OR REPLACE FUNCTION hookd.patterns_matching(type text) RETURNS text[] LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    parts text[] := string_to_array(type, '.');
    patterns text[] := ARRAY['*', type];
    prefix text := '';
BEGIN
    FOR n IN 1..cardinality(parts) - 1 LOOP
        prefix := prefix || parts[n] || '.';
        IF prefix <> type THEN -- a star stands for at least one character
            patterns := patterns || (prefix || '*');
        END IF;
    END LOOP;
    RETURN patterns;
END $$;

-- The rows that an endpoint has in hookd.routes.
CREATE OR REPLACE FUNCTION hookd.routes_of(endpoint hookd.endpoints)
RETURNS TABLE (is_channel boolean, name text, suffices boolean) LANGUAGE sql IMMUTABLE AS $$
    SELECT *, endpoint.event_types IS NULL OR endpoint.channels IS NULL
      FROM (SELECT false, unnest(endpoint.event_types) UNION SELECT true, unnest(endpoint.channels)) filters
     WHERE endpoint.wide AND endpoint.status <> 'deleted'
$$;

CREATE OR REPLACE FUNCTION hookd.derive_wide() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.wide := hookd.is_wide(NEW.event_types, NEW.channels);
    RETURN NEW;
END $$;

CREATE TRIGGER derive_wide BEFORE INSERT OR UPDATE OF event_types, channels, wide ON hookd.endpoints
    FOR EACH ROW EXECUTE FUNCTION hookd.derive_wide();

-- Writes only the routes that have changed.
CREATE OR REPLACE FUNCTION hookd.record_routes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM hookd.routes WHERE ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM hookd.routes r
                 WHERE r.tenant = OLD.tenant AND r.is_channel = gone.is_channel AND r.name = gone.name COLLATE "C"
                   AND r.endpoint_id = OLD.id)
          FROM (SELECT * FROM hookd.routes_of(OLD) EXCEPT SELECT * FROM hookd.routes_of(NEW)) gone));
    INSERT INTO hookd.routes (tenant, endpoint_id, is_channel, name, suffices)
    SELECT NEW.tenant, NEW.id, *
      FROM (SELECT * FROM hookd.routes_of(NEW) EXCEPT SELECT * FROM hookd.routes_of(OLD)) added;
    RETURN NULL;
END $$;

CREATE TRIGGER add_routes AFTER INSERT ON hookd.endpoints
    FOR EACH ROW WHEN (NEW.wide) EXECUTE FUNCTION hookd.record_routes();
CREATE TRIGGER change_routes AFTER UPDATE ON hookd.endpoints
    FOR EACH ROW WHEN ((OLD.wide OR NEW.wide)
                       AND (OLD.wide, OLD.status = 'deleted', OLD.event_types, OLD.channels) IS DISTINCT FROM
                           (NEW.wide, NEW.status = 'deleted', NEW.event_types, NEW.channels))
    EXECUTE FUNCTION hookd.record_routes();
CREATE TRIGGER remove_routes AFTER DELETE ON hookd.endpoints
    FOR EACH ROW WHEN (OLD.wide) EXECUTE FUNCTION hookd.record_routes();

-- The tenant's wide endpoints that want an event, among those with ids from `first` to `last`.
CREATE OR REPLACE FUNCTION hookd.wide_endpoints_wanting(tenant text, type text, channels text[],
                                                        first bigint, last bigint)
RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_variable
DECLARE
    patterns text[] := hookd.patterns_matching(type);
BEGIN
    RETURN ARRAY(
        SELECT r.endpoint_id
          FROM (SELECT false, unnest(patterns) UNION ALL SELECT true, unnest(channels)) sought (is_channel, name),
               LATERAL (SELECT r.endpoint_id, r.suffices FROM hookd.routes r
                         WHERE r.tenant = tenant COLLATE "C" AND r.is_channel = sought.is_channel
                           AND r.name = sought.name COLLATE "C" AND r.endpoint_id BETWEEN first AND last
                         ORDER BY r.endpoint_id) r
         GROUP BY r.endpoint_id
        HAVING bool_or(r.suffices) OR bool_or(sought.is_channel) AND bool_or(NOT sought.is_channel));
END $$;

-- Whether one endpoint wants an event. Erased data passes no filter.
CREATE OR REPLACE FUNCTION hookd.wants(endpoint hookd.endpoints, type text, channels text[], data bytea)
RETURNS boolean LANGUAGE sql STABLE
RETURN CASE WHEN endpoint.wide
            THEN hookd.wide_endpoints_wanting(endpoint.tenant, type, channels, endpoint.id, endpoint.id) <> '{}'
            ELSE hookd.subscribes(endpoint, type, channels) END
   AND (endpoint.filter_test IS NULL OR hookd.holds(endpoint.filter_test, hookd.filterable(data)) IS TRUE);

-- The wide endpoints that subscribe to an event, or else the one endpoint that a test event is for. Few
-- events need this, and as PL/pgSQL it adds little to the cost of starting the statement that stores them.
-- Without ROWS 1, that statement would set up a hash table for a thousand rows at each start.
CREATE OR REPLACE FUNCTION hookd.subscribers_by_id(tenant text, type text, channels text[], only_endpoint bigint)
RETURNS TABLE (id bigint, paused interval, ordered boolean, filter_test jsonpath, seeks_items boolean)
LANGUAGE plpgsql STABLE ROWS 1 AS $$
DECLARE
    ids constant bigint[] := CASE WHEN only_endpoint IS NOT NULL THEN ARRAY[only_endpoint] ELSE
        hookd.wide_endpoints_wanting(tenant, type, channels, -9223372036854775807, 9223372036854775807) END;
BEGIN
    RETURN QUERY
    SELECT e.* FROM unnest(ids) found (id),
           LATERAL (SELECT e.id, hookd.time_paused(e), e.ordered, e.filter_test, e.filter_items IS NOT NULL
                      FROM hookd.endpoints e
                     WHERE e.id = found.id AND e.status NOT IN ('deleted', 'disabled') LIMIT 1) e;
END $$;

-- The endpoints that subscribe to an event's type and channels.
CREATE OR REPLACE FUNCTION hookd.subscribers(tenant text, type text, channels text[], only_endpoint bigint)
RETURNS TABLE (id bigint, paused interval, ordered boolean, filter_test jsonpath, seeks_items boolean)
LANGUAGE sql STABLE AS $$
    SELECT e.id, hookd.time_paused(e), e.ordered, e.filter_test, e.filter_items IS NOT NULL FROM hookd.endpoints e
     WHERE e.tenant = subscribers.tenant AND NOT e.wide AND e.status <> 'deleted' AND e.status <> 'disabled'
       AND subscribers.only_endpoint IS NULL AND hookd.subscribes(e, subscribers.type, subscribers.channels)
     UNION ALL
   (SELECT * FROM hookd.subscribers_by_id(tenant, type, channels, only_endpoint)
     -- OFFSET 0 has this decided first, so that a tenant with no wide endpoint does not pay for the call.
     WHERE subscribers.only_endpoint IS NOT NULL
        OR (SELECT true FROM hookd.routes r WHERE r.tenant = subscribers.tenant LIMIT 1)
    OFFSET 0)
$$;

-- The endpoints that get a new event, and how long each has been paused.
--
-- OFFSET 0 keeps this a query of its own for each event. The data is then read, and its arrays searched,
-- when an endpoint first needs that, and not again for the next endpoint.
CREATE OR REPLACE FUNCTION hookd.route(tenant text, type text, channels text[], only_endpoint bigint, data bytea)
RETURNS TABLE (id bigint, paused interval, ordered boolean) LANGUAGE sql STABLE AS $$
    WITH event AS MATERIALIZED (SELECT hookd.filterable(data) AS document)
    SELECT e.id, e.paused, e.ordered FROM hookd.subscribers(tenant, type, channels, only_endpoint) e
     WHERE e.filter_test IS NULL OR only_endpoint IS NOT NULL
        OR hookd.holds(e.filter_test, (SELECT document FROM event),
                       CASE WHEN e.seeks_items THEN (SELECT hookd.items_found(tenant, data, document) FROM event) END)
    OFFSET 0
$$;

-- Endpoints that were stored before there were routes, or under another measure of wide.
UPDATE hookd.endpoints SET wide = NOT wide
 WHERE status <> 'deleted' AND wide <> hookd.is_wide(event_types, channels);
