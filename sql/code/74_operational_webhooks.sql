-- Alerts in the shape of Svix's operational webhooks. An alert carries that body as the member `svix` of
-- its data, and an endpoint from src/api/svix/operational.c has a template that sends just this member.

-- An endpoint's latest success, or else its latest other attempt, in the newest span that has one.
-- `event` may be NULL for any.
CREATE OR REPLACE FUNCTION hookd.latest_attempt(endpoint bigint, event uuid, succeeded boolean,
                                                OUT attempt hookd.attempts)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    span record;
BEGIN
    IF event IS NOT NULL THEN
        SELECT * INTO attempt FROM hookd.find_attempts(event, endpoint) ORDER BY number DESC LIMIT 1;
        RETURN;
    END IF;
    FOR span IN SELECT * FROM hookd.spans(NULL, NULL) LOOP
        BEGIN
            SELECT * INTO attempt FROM hookd.attempts
             WHERE endpoint_id = endpoint AND started_at IS NOT NULL AND hookd.within(event_id, span.low, span.high)
               AND (outcome = 'succeeded') = succeeded
             ORDER BY started_at DESC LIMIT 1;
            RAISE SQLSTATE 'HU000';
        EXCEPTION WHEN SQLSTATE 'HU000' THEN
        END;
        EXIT WHEN attempt.number IS NOT NULL;
    END LOOP;
END $$;

-- The members that name a message and its last attempt. A gathered notice names its first delivery.
CREATE OR REPLACE FUNCTION hookd.operational_attempt(notice hookd.notices) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_build_object(
               'msgId', a.event_id,
               -- A key with SVIX_REQUEST_KEY_PREFIX stands for an Idempotency-Key, and is no eventId.
               'msgEventId', (SELECT idempotency_key FROM hookd.find_events(ARRAY[a.event_id])
                               WHERE NOT starts_with(idempotency_key, 'svix ')),
               'lastAttempt', jsonb_build_object(
                   'id', hookd.show_attempt_id(a.event_id, a.endpoint_id, a.number),
                   'responseStatusCode', coalesce(a.status_code, 0), 'timestamp', hookd.json_time(a.started_at)))
           || jsonb_strip_nulls(jsonb_build_object('count', notice.count))
      FROM hookd.latest_attempt(notice.endpoint_id, notice.event_ids[1], notice.type = 'endpoint.recovered') a
     WHERE a.number IS NOT NULL
       AND (notice.type <> 'endpoint.recovered'
            OR a.started_at + make_interval(secs => a.duration_ms / 1000.0) >= notice.failing_since)
$$;

-- NULL if nobody asks for this shape, or if Svix has no such webhook. A delivery that died with no attempt
-- has not exhausted its attempts, so it has none either.
CREATE OR REPLACE FUNCTION hookd.operational_webhook(notice hookd.notices, endpoint hookd.endpoints) RETURNS json
LANGUAGE plpgsql STABLE AS $$
DECLARE
    svix_type constant text := CASE notice.type WHEN 'endpoint.disabled' THEN 'endpoint.disabled'
                                                WHEN 'endpoint.failing' THEN 'message.attempt.failing'
                                                WHEN 'endpoint.recovered' THEN 'message.attempt.recovered'
                                                WHEN 'delivery.dead' THEN 'message.attempt.exhausted' END;
    details jsonb;
BEGIN
    IF svix_type IS NULL OR NOT EXISTS (SELECT FROM hookd.endpoints
                                         WHERE tenant = 'hookd' AND status <> 'deleted' AND later_signature = 'svix') THEN
        RETURN NULL;
    END IF;
    details := CASE notice.type
        WHEN 'endpoint.disabled' THEN jsonb_build_object('endpointUid', endpoint.external_id, 'trigger', 'automatic',
                                                         'failSince', hookd.json_time(notice.failing_since))
        ELSE hookd.operational_attempt(notice) END;
    -- An endpoint's health is stored apart from its attempts, and may come first. This error has
    -- hookd.alert_about() try the notice again shortly.
    IF details IS NULL AND notice.count IS NULL AND notice.at > now() - interval '1 minute' THEN
        RAISE lock_not_available;
    END IF;
    RETURN (SELECT json_build_object('type', svix_type, 'data', details || jsonb_build_object(
                       'appId', a.id, 'appUid', a.uid,
                       'endpointId', coalesce(endpoint.imported_id, hookd.show_id('ep', endpoint.id))))
              FROM hookd.applications a WHERE a.tenant = endpoint.tenant AND details IS NOT NULL);
END $$;
