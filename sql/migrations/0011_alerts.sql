-- Alerts. Whoever changes something worth telling only appends a notice, in the same transaction.
-- A job turns notices into events for the tenant "hookd", and into mail.
--
--   notices ─┬─▶ events
--            ├─▶ gathered ─▶ events, one a minute
--            └─▶ untold ───▶ outbox ─▶ the mail server

CREATE TABLE hookd.notices (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    endpoint_id   bigint NOT NULL,
    at            timestamptz NOT NULL DEFAULT clock_timestamp(),
    type          text NOT NULL, -- of the event; or 'gone', a 410 that is to disable the endpoint
    failing_since timestamptz,
    last_error    text,
    reason        text,          -- why it was disabled
    count         bigint,        -- these two are for notices about deliveries
    event_ids     uuid[]
) WITH (vacuum_truncate = off, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);
CREATE INDEX ON hookd.notices (id) WHERE type = 'gone';

-- Notices about deliveries, added up until their next event is due.
CREATE TABLE hookd.gathered (
    endpoint_id bigint NOT NULL,
    type        text NOT NULL,
    due_at      timestamptz NOT NULL DEFAULT now(),
    count       bigint NOT NULL,
    event_ids   uuid[] NOT NULL,
    last_error  text,
    PRIMARY KEY (endpoint_id, type)
) WITH (fillfactor = 50);
CREATE INDEX ON hookd.gathered (due_at);

-- What each address has yet to be told: of each kind, the latest notice for an endpoint.
CREATE TABLE hookd.untold (
    recipient     text NOT NULL,
    endpoint_id   bigint NOT NULL,
    type          text NOT NULL,
    notice_id     bigint NOT NULL,
    times         bigint NOT NULL,
    failing_since timestamptz,
    last_error    text,
    reason        text,
    PRIMARY KEY (recipient, endpoint_id, type)
);

CREATE TABLE hookd.inboxes (
    recipient  text PRIMARY KEY,
    mails      integer NOT NULL DEFAULT 0, -- since it was last left in peace
    next_at    timestamptz NOT NULL DEFAULT now(),
    has_untold boolean NOT NULL DEFAULT true
);
CREATE INDEX ON hookd.inboxes (has_untold, next_at);

CREATE TABLE hookd.outbox (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    message_id uuid NOT NULL DEFAULT gen_random_uuid(),
    written_at timestamptz NOT NULL DEFAULT now(),
    due_at     timestamptz NOT NULL DEFAULT now(), -- while it is being sent, the end of the lease
    tries      integer NOT NULL DEFAULT 0,
    recipient  text NOT NULL,
    subject    text NOT NULL,
    body       text NOT NULL
);
CREATE INDEX ON hookd.outbox (due_at);
CREATE INDEX ON hookd.outbox (recipient, id);

CREATE INDEX ON hookd.endpoint_health (failing_since) WHERE failing_since IS NOT NULL;

-- Disables those that nobody else is changing; the caller comes back for the rest. Their owners
-- drain them.
CREATE FUNCTION hookd.disable(endpoints bigint[], reason text) RETURNS integer LANGUAGE sql AS $$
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

CREATE FUNCTION hookd.alert_data(notice hookd.notices, endpoint hookd.endpoints) RETURNS json
LANGUAGE sql STABLE AS $$
    SELECT json_object_agg(key, value) FROM json_each(json_build_object(
        'tenant', endpoint.tenant, 'endpoint_id', hookd.show_id('ep', endpoint.id), 'url', endpoint.url,
        'failing_since', to_char(notice.failing_since AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'),
        'last_error', notice.last_error, 'reason', notice.reason, 'count', notice.count,
        'delivery_ids', (SELECT json_agg(hookd.show_delivery_id(event_id, endpoint.id))
                           FROM unnest(notice.event_ids) AS event_id)))
     WHERE value::text <> 'null' OR key IN ('failing_since', 'last_error')
$$;

-- An alert about the alerts' own tenant could feed itself, so it raises no event.
CREATE FUNCTION hookd.publish_notices(notices hookd.notices[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF cardinality(notices) > 0 THEN
        PERFORM hookd.accept(array_agg((item, 0, hookd.new_event_id(), 'hookd', type, NULL, at, NULL, NULL,
                                        reference, NULL)::hookd.new_event),
                             array_agg(convert_to(data::text, 'UTF8')), false)
           FROM (SELECT row_number() OVER (ORDER BY n.id) AS item, n.type, n.at,
                        hookd.alert_data(n, e) AS data, hookd.show_id('ep', e.id) AS reference
                   FROM unnest(notices) n JOIN hookd.endpoints e ON e.id = n.endpoint_id
                  WHERE e.tenant <> 'hookd' ORDER BY n.id) in_order;
    END IF;
END $$;

CREATE FUNCTION hookd.address_notices(notices hookd.notices[]) RETURNS void LANGUAGE sql AS $$
    WITH addressed AS (
        INSERT INTO hookd.untold AS u
        SELECT DISTINCT ON (n.endpoint_id, n.type)
               coalesce(e.email, t.email), n.endpoint_id, n.type, n.id,
               count(*) OVER (PARTITION BY n.endpoint_id, n.type), n.failing_since, n.last_error, n.reason
          FROM unnest(notices) n JOIN hookd.endpoints e ON e.id = n.endpoint_id
          LEFT JOIN hookd.tenants t USING (tenant)
         WHERE coalesce(e.email, t.email) IS NOT NULL
         ORDER BY n.endpoint_id, n.type, n.id DESC
            ON CONFLICT (recipient, endpoint_id, type) DO UPDATE
           SET notice_id = excluded.notice_id, times = u.times + excluded.times,
               failing_since = excluded.failing_since, last_error = excluded.last_error,
               reason = excluded.reason
        RETURNING recipient
    )
    INSERT INTO hookd.inboxes AS i (recipient) SELECT DISTINCT recipient FROM addressed
        ON CONFLICT (recipient) DO UPDATE SET has_untold = true WHERE NOT i.has_untold
$$;

CREATE FUNCTION hookd.gather_notices(notices hookd.notices[]) RETURNS void LANGUAGE sql AS $$
    INSERT INTO hookd.gathered AS t (endpoint_id, type, count, event_ids, last_error)
    SELECT n.endpoint_id, n.type, sum(n.count) FILTER (WHERE sample.place = 1),
           (array_agg(sample.event_id))[:10], max(n.last_error)
      FROM unnest(notices) n, unnest(n.event_ids) WITH ORDINALITY sample (event_id, place)
     GROUP BY n.endpoint_id, n.type
        ON CONFLICT (endpoint_id, type) DO UPDATE
       SET count = t.count + excluded.count, event_ids = (t.event_ids || excluded.event_ids)[:10],
           last_error = coalesce(excluded.last_error, t.last_error)
$$;

-- A row stays for a minute after its event, to hold the next one back.
CREATE FUNCTION hookd.publish_gathered(most integer) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    due hookd.notices[] := ARRAY(
        SELECT (0, endpoint_id, now(), t.type, h.failing_since, coalesce(h.last_error, t.last_error), NULL,
                t.count, t.event_ids)::hookd.notices
          FROM hookd.gathered t LEFT JOIN hookd.endpoint_health h USING (endpoint_id)
         WHERE t.due_at <= now() ORDER BY t.due_at LIMIT most);
BEGIN
    PERFORM hookd.publish_notices(ARRAY(SELECT n FROM unnest(due) n WHERE n.count > 0));
    DELETE FROM hookd.gathered t USING unnest(due) n
     WHERE t.endpoint_id = n.endpoint_id AND t.type = n.type AND n.count = 0;
    UPDATE hookd.gathered t SET due_at = clock_timestamp() + '1 minute', count = 0, event_ids = '{}'
      FROM unnest(due) n WHERE t.endpoint_id = n.endpoint_id AND t.type = n.type;
    RETURN cardinality(due);
END $$;

CREATE FUNCTION hookd.disable_gone(most integer) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    disabled integer := hookd.disable(ARRAY(SELECT endpoint_id FROM hookd.notices WHERE type = 'gone'
                                             ORDER BY id LIMIT most), 'gone');
BEGIN
    DELETE FROM hookd.notices n
     WHERE type = 'gone'
       AND NOT EXISTS (SELECT FROM hookd.endpoints WHERE id = n.endpoint_id AND status = 'active');
    RETURN disabled;
END $$;

CREATE FUNCTION hookd.show_time(moment timestamptz) RETURNS text LANGUAGE sql STABLE
RETURN to_char(moment AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS "UTC"');

-- A stranger's text, unable to start a line of its own.
CREATE FUNCTION hookd.one_line(words text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN regexp_replace(left(words, 2048), E'[\\x01-\\x1f\\x7f]+', ' ', 'g');

CREATE FUNCTION hookd.news_in_words(type text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE type WHEN 'endpoint.failing' THEN 'is failing' WHEN 'endpoint.recovered' THEN 'has recovered'
                 ELSE 'has been disabled' END;

-- Counting stops early, since a backlog may be huge.
CREATE FUNCTION hookd.backlog_in_words(endpoint bigint) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT format('%s%s to be sent, %s%s kept for replay',
                  CASE WHEN waiting > 10000 THEN 'over ' END, least(waiting, 10000),
                  CASE WHEN dead > 10000 THEN 'over ' END,
                  hookd.count_in_words(least(dead, 10000), 'dead letter'))
      FROM (SELECT count(*) FROM (SELECT FROM hookd.queue WHERE endpoint_id = endpoint LIMIT 10001) q)
           w (waiting),
           (SELECT count(*) FROM (SELECT FROM hookd.closed_deliveries_kept
                                   WHERE endpoint_id = endpoint AND status = 'dead' LIMIT 10001) c) d (dead)
$$;

CREATE FUNCTION hookd.describe(news hookd.untold, endpoint hookd.endpoints) RETURNS text
LANGUAGE sql STABLE
RETURN concat_ws(E'\n',
    'This endpoint ' || hookd.news_in_words(news.type) || E':\n',
    '  URL:           ' || hookd.one_line(endpoint.url),
    '  Description:   ' || hookd.one_line(endpoint.description),
    '  Endpoint:      ' || hookd.show_id('ep', endpoint.id),
    '  Tenant:        ' || hookd.one_line(endpoint.tenant),
    CASE news.type WHEN 'endpoint.recovered' THEN '  Outage began:  ' ELSE '  Failing since: ' END
        || hookd.show_time(news.failing_since),
    '  Last error:    ' || hookd.one_line(news.last_error),
    '  Waiting:       ' || hookd.backlog_in_words(endpoint.id),
    CASE WHEN news.times > 1 THEN '  This has happened ' || news.times || ' times since the last mail.' END);

CREATE FUNCTION hookd.advise(type text, disable_after text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE type
    WHEN 'endpoint.failing' THEN
        E'What to do about a failing endpoint: make it answer webhooks with a 2xx\n'
        'status, or correct its URL. Deliveries are retried on their schedule'
        || coalesce(E', and\nsending stops after ' || disable_after || ' of nothing but failures', '') || '.'
    WHEN 'endpoint.recovered' THEN
        E'What to do after a recovery: what is waiting goes out by itself. Replay any\n'
        'dead letters that you still want.'
    ELSE
        E'What to do about a disabled endpoint: nothing more is sent to it, and what was\n'
        'waiting is kept as dead letters. Repair it, set its status to "active", and\n'
        'start a replay to get those and the events that it has missed since.' END;

-- One mail, with the latest news of each endpoint: the worst first, and 20 in full at most.
CREATE FUNCTION hookd.write_mail(news hookd.untold[], disable_after text, link text) RETURNS void
LANGUAGE sql AS $$
    WITH latest AS (
        SELECT DISTINCT ON (u.endpoint_id) u AS item, e AS endpoint, u.recipient, u.type, u.notice_id, e.url
          FROM unnest(news) u JOIN hookd.endpoints e ON e.id = u.endpoint_id AND e.status <> 'deleted'
         ORDER BY u.endpoint_id, u.notice_id DESC
    ), kinds AS (
        SELECT string_agg(count || ' ' || split_part(type, '.', 2), ', ' ORDER BY type) AS summary,
               string_agg(hookd.advise(type, disable_after), E'\n\n' ORDER BY type) AS advice
          FROM (SELECT type, count(*) FROM latest GROUP BY type) counted
    )
    INSERT INTO hookd.outbox (recipient, subject, body)
    SELECT min(recipient),
           CASE WHEN count(*) > 1 THEN 'Your webhook endpoints: ' || (SELECT summary FROM kinds)
                ELSE format('Your webhook endpoint at %s %s', substring(min(url) FROM '//([^/?#]*)'),
                            hookd.news_in_words(min(type))) END,
           concat_ws(E'\n\n',
                     (SELECT string_agg(hookd.describe(item, endpoint), E'\n\n')
                        FROM (SELECT * FROM latest ORDER BY type, notice_id LIMIT 20) shown),
                     CASE WHEN count(*) > 20 THEN format('And %s more. In all: %s.', count(*) - 20,
                                                         (SELECT summary FROM kinds)) END,
                     (SELECT advice FROM kinds), 'Endpoints are managed at ' || link) || E'\n'
      FROM latest HAVING count(*) > 0
$$;

-- An address gets six mails at once. Then the gaps grow to an hour, and news gathers meanwhile.
CREATE FUNCTION hookd.tell(inbox hookd.inboxes, disable_after text, link text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    news hookd.untold[];
    count integer := inbox.mails + 1;
BEGIN
    WITH told AS (DELETE FROM hookd.untold u WHERE recipient = inbox.recipient RETURNING u, notice_id)
    SELECT array_agg(u ORDER BY notice_id) INTO news FROM told;
    -- So that the story of an outage does not depend on how short it was.
    IF cardinality(news) = 2 AND count < 6 THEN
        PERFORM hookd.write_mail(news[:1], disable_after, link);
        news := news[2:];
        count := count + 1;
    END IF;
    PERFORM hookd.write_mail(news, disable_after, link);
    UPDATE hookd.inboxes
       SET mails = count, has_untold = false,
           next_at = now() + CASE WHEN count > 7 THEN interval '1 hour' WHEN count = 7 THEN '15 minutes'
                                  WHEN count = 6 THEN '5 minutes'
                                  -- More of a large outage is on its way, and should not use up all six.
                                  WHEN cardinality(news) > 20 THEN '15 seconds' ELSE '0' END
     WHERE recipient = inbox.recipient;
END $$;

-- Deals with up to `most` notices, and says whether to go on at once. `disable_after` and `link` are
-- for the words of a mail.
CREATE FUNCTION hookd.raise_alerts(most integer, mail boolean, disable_after text, link text)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    of_endpoints hookd.notices[];
    of_deliveries hookd.notices[];
    more boolean;
BEGIN
    -- This is asked several times a second, and seldom has anything to do.
    IF NOT (EXISTS (SELECT FROM hookd.notices) OR EXISTS (SELECT FROM hookd.gathered WHERE due_at <= now())
            OR mail AND EXISTS (SELECT FROM hookd.inboxes)) THEN
        RETURN false;
    END IF;
    -- Daemons take turns, which keeps an endpoint's alerts in order.
    IF NOT pg_try_advisory_xact_lock(1752132411, 0) THEN
        RETURN false;
    END IF;
    WITH taken AS (
        DELETE FROM hookd.notices n
         WHERE id = ANY (ARRAY(SELECT id FROM hookd.notices WHERE type <> 'gone' ORDER BY id LIMIT most))
        RETURNING n, n.count IS NULL AS of_endpoint
    )
    SELECT array_agg(n) FILTER (WHERE of_endpoint), array_agg(n) FILTER (WHERE NOT of_endpoint),
           count(*) = most
      INTO of_endpoints, of_deliveries, more FROM taken;
    PERFORM hookd.publish_notices(of_endpoints);
    PERFORM hookd.address_notices(of_endpoints) WHERE mail AND of_endpoints IS NOT NULL;
    PERFORM hookd.gather_notices(of_deliveries) WHERE of_deliveries IS NOT NULL;
    more := hookd.publish_gathered(most) = most OR more;
    IF mail THEN
        DELETE FROM hookd.inboxes WHERE NOT has_untold AND next_at < now() - interval '2 hours';
        PERFORM hookd.tell(i, disable_after, link)
           FROM (SELECT i FROM hookd.inboxes i WHERE has_untold AND next_at <= now()
                  ORDER BY next_at LIMIT 20) due;
    END IF;
    -- Last, since an endpoint's owner may wait for the row that this locks.
    RETURN hookd.disable_gone(most) > 0 OR more;
END $$ SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_hashjoin = off
SET enable_mergejoin = off;
