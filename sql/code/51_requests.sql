-- A daemon's side of accepting events: checking what it has assumed of their cost, and then storing them.

-- Checks what a daemon has assumed of the tenant of each event: how many endpoints it has, and what their
-- filters cost. For each tenant that differs, it gives the tenant's first item, the true numbers (at least
-- one endpoint), and how much more the events could cost than was assumed, counted in deliveries. A
-- delivery takes about 10 microseconds, and reading an event for filters up to one for each byte.
--
-- The counting has a bounded cost too. It stops short only once it has found far more than was assumed.
CREATE OR REPLACE FUNCTION hookd.recount_endpoints(tenants text[], assumed integer[], assumed_costs integer[],
                                                   payloads bytea[])
RETURNS TABLE (item integer, endpoints integer, filter_cost integer, unforeseen bigint) LANGUAGE sql STABLE AS $$
    SELECT item, endpoints, cost,
           events * (greatest(endpoints - assumed, 0) + greatest(cost - assumed_cost, 0) / 10)
           + CASE WHEN assumed_cost > 0 OR cost = 0 THEN 0
                  ELSE (SELECT sum(octet_length(data)) / 10 FROM unnest(tenants, payloads) own (tenant, data)
                         WHERE own.tenant = counted.tenant) END
      FROM (SELECT tenant, min(item)::integer AS item, count(item) AS events, min(assumed) AS assumed,
                   min(assumed_cost) AS assumed_cost, greatest(count(*) - count(item), 1)::integer AS endpoints,
                   coalesce(sum(cost), 0)::integer AS cost
              FROM (SELECT *, NULL::integer FROM unnest(tenants, assumed, assumed_costs) WITH ORDINALITY
                     UNION ALL
                    (SELECT e.tenant, NULL, NULL, NULL, e.filter_cost FROM hookd.endpoints e
                      WHERE e.tenant = ANY (tenants) AND e.status <> 'deleted'
                      LIMIT (SELECT sum(n) + 20000 FROM unnest(assumed) n))
                   ) events_and_endpoints (tenant, assumed, assumed_cost, item, cost)
             GROUP BY tenant) counted
     WHERE endpoints <> assumed OR cost <> assumed_cost
$$;

-- Accepts the events of one or more requests. It gives a count of endpoints and their filters' cost for each
-- tenant that differs from what was assumed, and then the receipts. If the difference could cost more than
-- `most_unforeseen` deliveries, it stores nothing. Random bits cost the daemon less than they would the server.
--
-- Most calls have one event or a few, and their cost is in starting statements. So the dearer statements
-- start only when they are needed. The caller's session has the planner style by_key.
CREATE OR REPLACE FUNCTION hookd.accept_requests(requests integer[], random bigint[], tenants text[], types text[],
                                                 keys text[], fields text[], payloads bytea[], shared boolean,
                                                 assumed integer[], assumed_costs integer[], most_unforeseen integer)
RETURNS TABLE (item integer, endpoints integer, filter_cost integer, too_dear boolean,
               event_id uuid, deliveries integer, occurred_at timestamptz) LANGUAGE plpgsql AS $$
DECLARE
    first_tick constant bigint := hookd.event_tick();
    as_assumed boolean := hookd.check_daemon() AND cardinality(tenants) <= 3; -- beyond that, one recount is cheaper
    events hookd.arrival[];
BEGIN
    FOR n IN 1..cardinality(tenants) LOOP
        EXIT WHEN NOT as_assumed;
        SELECT greatest(count(*), 1) = assumed[n] AND coalesce(sum(cost), 0) = assumed_costs[n] INTO as_assumed
          FROM (SELECT e.filter_cost AS cost FROM hookd.endpoints e
                 WHERE e.tenant = tenants[n] AND e.status <> 'deleted' LIMIT assumed[n] + 1) own;
    END LOOP;
    IF NOT as_assumed THEN
        FOR item, endpoints, filter_cost, too_dear IN
            SELECT c.item, c.endpoints, c.filter_cost, sum(c.unforeseen) OVER () > most_unforeseen
              FROM hookd.recount_endpoints(tenants, assumed, assumed_costs, payloads) c
        LOOP
            RETURN NEXT;
        END LOOP;
    END IF;
    IF too_dear THEN
        RETURN;
    END IF;
    FOR n IN 1..cardinality(tenants) LOOP
        events[n] := (n, requests[n], hookd.event_id(first_tick + n, random[n]), tenants[n], types[n], keys[n],
                      fields[n]::json)::hookd.arrival;
    END LOOP;
    IF array_remove(keys, NULL) = '{}' THEN
        RETURN QUERY SELECT r.item, NULL::integer, NULL::integer, NULL::boolean, r.event_id, r.deliveries, r.occurred_at
                       FROM hookd.store(events, payloads) r;
    ELSE
        RETURN QUERY SELECT r.item, NULL::integer, NULL::integer, NULL::boolean, r.event_id, r.deliveries, r.occurred_at
                       FROM hookd.ingest(events, payloads, shared) r;
    END IF;
END $$;
