-- name: judge
-- For the endpoint @endpoint_id, or else for a new one of @tenant. @event has columns of an event by name.
-- The row starts in the shape of events.load.
WITH endpoint AS MATERIALIZED (
    SELECT hookd.with_unsaved(e, @unsaved::jsonb) AS e FROM hookd.endpoints e
     WHERE id = @endpoint_id::bigint AND status <> 'deleted' AND hookd.visible(tenant, @scope::text)
     UNION ALL
    SELECT hookd.with_unsaved(NULL, @unsaved || jsonb_build_object('tenant', @tenant::text))
     WHERE @endpoint_id IS NULL AND hookd.visible(@tenant, @scope)
)
SELECT v.event_id, v.type, v.occurred_at, v.idempotency_key, v.data, NULL::text, v.reference, v.content_type,
       v.traceparent, v.tracestate,
       (e).tenant, (e).format, (e).template::text,
       to_json(hookd.reasons_against(e, v))::text AS reasons
  FROM endpoint,
       hookd.event_to_preview((e).tenant, jsonb_populate_record(NULL::hookd.events, @event::jsonb), @data::text) v;
