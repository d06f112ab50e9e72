-- Alerts. Whoever changes something worth an alert only appends a notice, in the same transaction.
-- A job turns notices into events for the tenant "hookd", and into mail.
--
--   notices ─┬─▶ events
--            ├─▶ gathered ─▶ events, one a minute
--            └─▶ mail

-- Disables those that nobody else is changing; the caller comes back for the rest. Their owners
-- drain them.
CREATE OR REPLACE FUNCTION hookd.disable(endpoints bigint[], reason text) RETURNS integer LANGUAGE sql AS $$
    WITH locked AS MATERIALIZED (
        SELECT e.id, coalesce(h.failing_since, now()) AS failing_since, h.last_error
          FROM hookd.endpoints e JOIN hookd.endpoint_health h ON h.endpoint_id = e.id
         WHERE e.id = ANY (endpoints) AND e.status = 'active'
           FOR NO KEY UPDATE SKIP LOCKED
    ), disabled AS (
        UPDATE hookd.endpoints e SET status = 'disabled', disabled_reason = reason, updated_at = now()
          FROM locked WHERE e.id = locked.id
    ), marked AS (
        UPDATE hookd.endpoint_health h SET notified_at = now(), alerted_since = locked.failing_since
          FROM locked WHERE h.endpoint_id = locked.id
    ), noted AS (
        INSERT INTO hookd.notices (endpoint_id, type, failing_since, last_error, reason)
        SELECT id, 'endpoint.disabled', failing_since,
               CASE reason WHEN 'gone' THEN 'the receiver answered 410' ELSE last_error END, reason
          FROM locked
    )
    SELECT count(*)::integer FROM locked
$$;

CREATE OR REPLACE FUNCTION hookd.alert_data(notice hookd.notices, endpoint hookd.endpoints) RETURNS json
LANGUAGE sql STABLE AS $$
    SELECT json_object_agg(key, value) FROM json_each(json_build_object(
        'tenant', endpoint.tenant, 'endpoint_id', hookd.show_id('ep', endpoint.id),
        'url', hookd.url_in_words(endpoint.url),
        'failing_since', hookd.json_time(notice.failing_since),
        'last_error', hookd.error_in_words(notice.last_error), 'reason', notice.reason, 'count', notice.count,
        'delivery_ids', (SELECT json_agg(hookd.show_delivery_id(event_id, endpoint.id))
                           FROM unnest(notice.event_ids) AS event_id),
        'svix', hookd.operational_webhook(notice, endpoint)))
     WHERE value::text <> 'null' OR key IN ('failing_since', 'last_error')
$$;

-- An alert about the alerts' own tenant could feed itself, so it raises no event.
CREATE OR REPLACE FUNCTION hookd.publish_notices(notices hookd.notices[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF cardinality(notices) > 0 THEN
        PERFORM hookd.ingest(array_agg((item, 0, hookd.new_event_id(), 'hookd', type, NULL,
                                        json_build_object('occurred_at', at, 'reference', reference))::hookd.arrival),
                             array_agg(convert_to(data::text, 'UTF8')), false)
           FROM (SELECT row_number() OVER (ORDER BY n.id) AS item, n.type, n.at,
                        hookd.alert_data(n, e) AS data, hookd.show_id('ep', e.id) AS reference
                   FROM unnest(notices) n JOIN hookd.endpoints e ON e.id = n.endpoint_id
                  WHERE e.tenant <> 'hookd' ORDER BY n.id) in_order;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION hookd.gather_notices(notices hookd.notices[]) RETURNS void LANGUAGE sql AS $$
    INSERT INTO hookd.gathered AS t (endpoint_id, type, count, event_ids, last_error)
    SELECT n.endpoint_id, n.type, sum(n.count) FILTER (WHERE sample.place = 1),
           (array_agg(sample.event_id))[:10], max(n.last_error)
      FROM unnest(notices) n, unnest(n.event_ids) WITH ORDINALITY sample (event_id, place)
     GROUP BY n.endpoint_id, n.type
        ON CONFLICT (endpoint_id, type) DO UPDATE
       SET count = t.count + excluded.count, event_ids = (t.event_ids || excluded.event_ids)[:10],
           last_error = coalesce(excluded.last_error, t.last_error)
$$;

-- Publishes what is due of these endpoints' gathered notices. A row stays for a minute after its event,
-- to hold the next one back.
CREATE OR REPLACE FUNCTION hookd.publish_gathered(endpoints bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    due hookd.notices[] := ARRAY(
        SELECT jsonb_populate_record(NULL::hookd.notices, to_jsonb(t) || jsonb_build_object(
                   'id', 0, 'at', now(), 'failing_since', h.failing_since,
                   'last_error', coalesce(h.last_error, t.last_error)))
          FROM hookd.gathered t LEFT JOIN hookd.endpoint_health h USING (endpoint_id)
         WHERE t.endpoint_id = ANY (endpoints) AND t.due_at <= now());
BEGIN
    PERFORM hookd.publish_notices(ARRAY(SELECT n FROM unnest(due) n WHERE n.count > 0));
    DELETE FROM hookd.gathered t USING unnest(due) n
     WHERE t.endpoint_id = n.endpoint_id AND t.type = n.type AND n.count = 0;
    UPDATE hookd.gathered t SET due_at = clock_timestamp() + '1 minute', count = 0, event_ids = '{}'
      FROM unnest(due) n WHERE t.endpoint_id = n.endpoint_id AND t.type = n.type;
END $$;

CREATE OR REPLACE FUNCTION hookd.disable_gone(most integer) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    disabled integer := hookd.disable(ARRAY(SELECT endpoint_id FROM hookd.notices WHERE type = 'gone'
                                             GROUP BY endpoint_id ORDER BY min(round) LIMIT most), 'gone');
BEGIN
    DELETE FROM hookd.notices WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM hookd.notices n
         WHERE type = 'gone' AND (SELECT status FROM hookd.endpoints WHERE id = n.endpoint_id) IS DISTINCT FROM 'active'
           FOR UPDATE SKIP LOCKED));
    RETURN disabled;
END $$;

-- Deals with those of the notices `ids` that are about these endpoints, and with what they have gathered.
-- If that fails, each half of the endpoints is tried by itself, until the one at fault is found and put
-- off. Gives the reason, unless it was only a lock. After `deadline`, the rest is left for a later step.
CREATE OR REPLACE FUNCTION hookd.alert_about(endpoints bigint[], ids bigint[], mail boolean, deadline timestamptz)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    half integer := cardinality(endpoints) / 2;
    of_endpoints hookd.notices[];
    of_deliveries hookd.notices[];
BEGIN
    WITH taken AS (
        DELETE FROM hookd.notices n WHERE id = ANY (ids) AND endpoint_id = ANY (endpoints)
        RETURNING n, n.count IS NULL AS of_endpoint
    )
    SELECT array_agg(n) FILTER (WHERE of_endpoint), array_agg(n) FILTER (WHERE NOT of_endpoint)
      INTO of_endpoints, of_deliveries FROM taken;
    PERFORM hookd.publish_notices(of_endpoints);
    PERFORM hookd.address_notices(of_endpoints) WHERE mail AND of_endpoints IS NOT NULL;
    PERFORM hookd.gather_notices(of_deliveries) WHERE of_deliveries IS NOT NULL;
    PERFORM hookd.publish_gathered(endpoints);
    RETURN NULL;
EXCEPTION WHEN OTHERS THEN
    IF half > 0 THEN
        RETURN nullif(concat_ws('; ', hookd.alert_about(endpoints[:half], ids, mail, deadline),
                                CASE WHEN clock_timestamp() < deadline
                                     THEN hookd.alert_about(endpoints[half + 1:], ids, mail, deadline) END), '');
    END IF;
    UPDATE hookd.notices SET held_until = hookd.after_trouble(SQLSTATE)
     WHERE id = ANY (ids) AND endpoint_id = endpoints[1];
    UPDATE hookd.gathered SET due_at = hookd.after_trouble(SQLSTATE) WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM hookd.gathered WHERE endpoint_id = endpoints[1] AND due_at <= now() FOR UPDATE SKIP LOCKED));
    RETURN CASE WHEN SQLSTATE <> '55P03'
                THEN format('an alert about %s is put off: %s', hookd.show_id('ep', endpoints[1]), SQLERRM) END;
END $$;

-- The job's step, which deals with up to `most` notices. `more` says whether to go on at once, and
-- `trouble` why something was put off. `disable_after` and `link` are for the words of a mail.
CREATE OR REPLACE FUNCTION hookd.step_alerts(most integer, mail boolean, disable_after text, link text,
                                             OUT more boolean, OUT trouble text)
LANGUAGE plpgsql AS $$
DECLARE
    ids bigint[];
    endpoints bigint[];
    gathered bigint[];
    told record;
BEGIN
    more := false;
    -- This is asked several times a second, and seldom has anything to do.
    IF NOT (EXISTS (SELECT FROM hookd.notices) OR EXISTS (SELECT FROM hookd.gathered WHERE due_at <= now())
            OR mail AND EXISTS (SELECT FROM hookd.inboxes)) THEN
        RETURN;
    END IF;
    -- Daemons take turns, which keeps an endpoint's alerts in order.
    IF NOT pg_try_advisory_xact_lock(1752132411, 0) THEN
        RETURN;
    END IF;
    SELECT array_agg(id), array_agg(endpoint_id) INTO ids, endpoints
      FROM (SELECT id, endpoint_id FROM hookd.notices WHERE type <> 'gone' AND coalesce(held_until <= now(), true)
             ORDER BY round, id LIMIT most FOR UPDATE SKIP LOCKED) next;
    gathered := ARRAY(SELECT endpoint_id FROM hookd.gathered WHERE due_at <= now()
                       ORDER BY due_at LIMIT most FOR UPDATE SKIP LOCKED);
    more := greatest(cardinality(ids), cardinality(gathered)) = most;
    endpoints := ARRAY(SELECT DISTINCT unnest(endpoints || gathered));
    IF endpoints <> '{}' THEN
        trouble := hookd.alert_about(endpoints, ids, mail, clock_timestamp() + interval '500 ms');
    END IF;
    IF mail THEN
        told := hookd.tell_due(disable_after, link);
        more := more OR told.more;
        trouble := coalesce(trouble, told.trouble);
    END IF;
    -- Last, since an endpoint's owner may wait for the row that this locks.
    BEGIN
        more := hookd.disable_gone(most) > 0 OR more;
    EXCEPTION WHEN OTHERS THEN
        trouble := CASE WHEN SQLSTATE <> '55P03' THEN 'disabling is put off: ' || SQLERRM ELSE trouble END;
    END;
END $$ SET lock_timeout = '20ms';
