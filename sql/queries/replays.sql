-- Replays and purges, told apart by @kind.

-- name: create
WITH target AS (
    SELECT tenant, status FROM hookd.endpoints
     WHERE id = @endpoint_id::bigint AND hookd.matches(tenant, @tenant::text)
       AND (status <> 'deleted' OR @kind::text = 'purge' AND @select::text = 'dead')
     UNION ALL
    SELECT @tenant, NULL WHERE @endpoint_id IS NULL
), created AS (
    INSERT INTO hookd.replays (endpoint_id, kind, tenant, selection, types, since, until, dry_run)
    SELECT @endpoint_id, @kind::text, t.tenant, coalesce(@select::text, 'undelivered'), @types::text[],
           @since::timestamptz, @until::timestamptz, coalesce(@dry_run::boolean, false)
      FROM (SELECT) AS always LEFT JOIN target t ON true
     WHERE CASE
        WHEN t.tenant IS NULL AND @endpoint_id IS NULL THEN
            hookd.refuse(422, 'missing_field', 'endpoint_id or tenant is required', 'endpoint_id')
        WHEN t.tenant IS NULL OR NOT hookd.visible(t.tenant, @scope::text) THEN
            hookd.refuse(404, 'not_found', 'there is no such endpoint or tenant',
                         CASE WHEN @endpoint_id IS NULL THEN 'tenant' ELSE 'endpoint_id' END)
        WHEN @since >= @until THEN hookd.refuse(422, 'invalid_value', 'until: must be after since', 'until')
        WHEN t.status = 'disabled' AND @kind = 'replay' AND @dry_run IS NOT TRUE THEN
            hookd.refuse(409, 'wrong_state', 'the endpoint is disabled')
        WHEN (SELECT count(*) FROM hookd.replays
               WHERE tenant = t.tenant AND status = 'running' AND outage_began IS NULL) >= 100 THEN
            hookd.refuse(409, 'too_many_replays', 'the tenant already has 100 replays and purges running')
        ELSE true END
    RETURNING id
)
SELECT set_config('hookd.created', id::text, true) FROM created;
SELECT hookd.start_replay(r, '500 ms') FROM hookd.replays r WHERE id = current_setting('hookd.created')::bigint;
SELECT * FROM hookd.api_replays WHERE _id = current_setting('hookd.created')::bigint;

-- name: get
SELECT * FROM hookd.api_replays
 WHERE _id = coalesce(@replay_id::bigint, @purge_id::bigint) AND (_kind = 'purge') = (@purge_id IS NOT NULL)
   AND hookd.visible(tenant, @scope::text);

-- name: cancel
-- The parts go first: their locks wait for a step that is under way.
UPDATE hookd.replay_parts p SET due_at = NULL FROM hookd.replays r
 WHERE r.id = coalesce(@replay_id::bigint, @purge_id::bigint) AND (r.kind = 'purge') = (@purge_id IS NOT NULL)
   AND hookd.visible(r.tenant, @scope::text) AND p.replay_id = r.id AND p.due_at IS NOT NULL;
UPDATE hookd.replays SET status = 'cancelled', finished_at = clock_timestamp()
 WHERE id = coalesce(@replay_id::bigint, @purge_id::bigint) AND (kind = 'purge') = (@purge_id IS NOT NULL)
   AND hookd.visible(tenant, @scope::text) AND status = 'running';

-- name: list
SELECT *, _id::text AS _cursor FROM hookd.api_replays
 WHERE _kind = @kind::text AND hookd.visible(tenant, @scope::text) AND hookd.matches(tenant, @tenant::text)
   AND hookd.matches(_endpoint_id, @endpoint_id::bigint) AND hookd.matches(status, @status::text)
   AND (@since::timestamptz IS NULL OR _id >= hookd.first_id(@since))
   AND (@until::timestamptz IS NULL OR _id < hookd.first_id(@until))
   AND (@cursor::bigint IS NULL OR _id < @cursor)
 ORDER BY _id DESC LIMIT @fetch::integer;

-- name: step
SELECT hookd.step_replays(@concurrency::integer);

-- name: start_automatic
SELECT hookd.start_auto_replay();
