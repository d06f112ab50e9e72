-- A word in braces stands for a list of an endpoint's fields: see src/store/endpoint_sql.h, whose .c
-- file names each query that has one. @changes is an object of columns and their new values.

-- name: create
-- The tenant's row is locked, so that the count is exact.
INSERT INTO hookd.tenants (tenant) VALUES (@tenant::text)
    ON CONFLICT (tenant) DO UPDATE SET tenant = excluded.tenant WHERE false;
SELECT hookd.refuse(422, 'too_many_endpoints',
                    CASE WHEN l.max_endpoints IS NULL THEN 'a tenant can have at most 1,000 endpoints'
                         ELSE 'this tenant can have at most ' || hookd.count_in_words(l.max_endpoints, 'endpoint')
                    END, 'tenant')
  FROM hookd.limits_of(@tenant::text) l,
       (SELECT count(*), bool_or(external_id = @external_id::text) AS is_repeat FROM hookd.endpoints
         WHERE tenant = @tenant::text AND status <> 'deleted') present
 WHERE present.count >= coalesce(l.max_endpoints, 1000) AND present.is_repeat IS NOT TRUE;
SELECT hookd.refuse(409, 'id_taken', 'imported_id: another endpoint of this tenant has it', 'imported_id')
  FROM hookd.endpoints
 WHERE tenant = @tenant::text AND imported_id = @imported_id::text AND status <> 'deleted'
   AND (external_id = @external_id::text) IS NOT TRUE;
WITH created AS (
    INSERT INTO hookd.endpoints ({written})
    SELECT {new_values}
      FROM (SELECT @changes::jsonb) AS given (changes), jsonb_populate_record(NULL::hookd.endpoints, changes) r
        ON CONFLICT (tenant, external_id) WHERE external_id IS NOT NULL AND status <> 'deleted' DO NOTHING
    RETURNING id
)
SELECT set_config('hookd.created', coalesce((SELECT id::text FROM created), ''), true);
SELECT {shown}, h.*, w.*, e.secret AS _secret, current_setting('hookd.created') <> '' AS _created
  FROM hookd.endpoints e JOIN hookd.api_endpoint_health h ON h._id = e.id, hookd.waiting(e.id) w
 WHERE e.id = coalesce(nullif(current_setting('hookd.created'), '')::bigint,
                       (SELECT id FROM hookd.endpoints
                         WHERE tenant = @tenant::text AND external_id = @external_id::text
                           AND status <> 'deleted'));

-- name: get
SELECT {shown}, h.*, w.* FROM hookd.endpoints e JOIN hookd.api_endpoint_health h ON h._id = e.id, hookd.waiting(e.id) w
 WHERE e.id = @endpoint_id::bigint AND hookd.visible(tenant, @scope::text);

-- name: get_stored
SELECT version, {written}, (SELECT to_jsonb(l) FROM hookd.limits_of(e.tenant) l) FROM hookd.endpoints e
 WHERE id = @endpoint_id::bigint AND status <> 'deleted' AND hookd.visible(tenant, @scope::text);

-- name: get_tenant
SELECT tenant FROM hookd.endpoints WHERE id = @endpoint_id::bigint;

-- name: get_secret
SELECT tenant, coalesce(later_signature, signature) AS signature, secret AS _secret FROM hookd.endpoints
 WHERE id = @endpoint_id::bigint AND status <> 'deleted' AND hookd.visible(tenant, @scope::text);

-- name: get_headers
SELECT tenant, headers FROM hookd.endpoints
 WHERE id = @endpoint_id::bigint AND status <> 'deleted' AND hookd.visible(tenant, @scope::text);

-- name: rotate_secret
-- The present secret signs on for @overlap. With no overlap, every older one stops too.
SELECT CASE WHEN @by_portal::boolean AND 'secret' = ANY (locked) THEN
           hookd.refuse(403, 'forbidden', 'secret: is locked, so a portal link may not rotate it', 'secret') END
  FROM hookd.endpoints WHERE id = @endpoint_id::bigint FOR NO KEY UPDATE;
UPDATE hookd.endpoints
   SET secret = @sealed::text, updated_at = now(),
       old_secrets = hookd.retire_secret(secret, old_secrets, coalesce(@overlap::interval, '24 hours'))
 WHERE id = @endpoint_id::bigint AND status <> 'deleted' AND hookd.visible(tenant, @scope::text)
RETURNING tenant, coalesce(later_signature, signature) AS signature, secret AS _secret,
          coalesce(later_signature, signature) = @signature::text
          OR hookd.refuse(409, 'changed_meanwhile', 'the endpoint is being changed by another request');

-- name: list
-- Newest first, or with @order 'lag' by the earliest waiting delivery and then by id. The branches that
-- the arguments rule out fold away when the query is planned.
WITH asked AS NOT MATERIALIZED (
    SELECT @order::text IS NOT DISTINCT FROM 'lag' AS by_lag,
           coalesce(@tenant::text, nullif(@scope::text, '')) IS NOT NULL AS one_tenant,
           CASE WHEN @order = 'lag' THEN coalesce(split_part(@cursor::text, '/', 1), '-infinity')::timestamptz END
               AS after_due,
           CASE WHEN @order = 'lag' THEN coalesce(split_part(@cursor, '/', 2), '0')::bigint
                ELSE @cursor::bigint END AS after_id
), matching AS NOT MATERIALIZED (
    SELECT e.id FROM hookd.endpoints e JOIN hookd.api_endpoint_health h ON h._id = e.id
     WHERE hookd.visible(tenant, @scope) AND hookd.matches(tenant, @tenant)
       AND hookd.matches(status, @status::text) AND hookd.matches(external_id, @external_id::text)
       AND hookd.matches("health.state", nullif(@health::text, 'unhealthy'))
       AND hookd.matches("health.failing_since" IS NOT NULL, @health <> 'healthy')
       AND (@since::timestamptz IS NULL OR e.id >= hookd.first_id(@since))
       AND (@until::timestamptz IS NULL OR e.id < hookd.first_id(@until))
), late AS MATERIALIZED (
    -- Of all tenants. The due times are looked up now, unless a job has had to store them.
    (SELECT id, due_at FROM asked, hookd.lags JOIN matching ON id = endpoint_id
      WHERE by_lag AND NOT one_tenant AND (due_at, endpoint_id) > (after_due, after_id)
      ORDER BY due_at, endpoint_id LIMIT @fetch::integer)
     UNION ALL
    (SELECT id, due_at
       FROM (SELECT h.* FROM asked, hookd.queue_heads() h
              WHERE by_lag AND NOT one_tenant AND NOT EXISTS (SELECT FROM hookd.lags)
                AND (due_at, endpoint_id) > (after_due, after_id)
              ORDER BY due_at, endpoint_id) heads,
            LATERAL (SELECT id FROM matching WHERE id = endpoint_id LIMIT 1) found
      ORDER BY due_at, endpoint_id LIMIT @fetch)
), page AS MATERIALIZED (
    (SELECT id, NULL::timestamptz AS due_at FROM asked, matching
      WHERE NOT by_lag AND (after_id IS NULL OR id < after_id) ORDER BY id DESC LIMIT @fetch)
     UNION ALL
    (SELECT id, due_at
       FROM asked, (SELECT id, coalesce(hookd.oldest_due_at(id), 'infinity') AS due_at FROM matching OFFSET 0) own
      WHERE by_lag AND one_tenant AND (due_at, id) > (after_due, after_id) ORDER BY due_at, id LIMIT @fetch)
     UNION ALL
    SELECT * FROM late
     UNION ALL
    (SELECT id, 'infinity' FROM asked, matching
      WHERE by_lag AND NOT one_tenant AND (SELECT count(*) FROM late) < @fetch
        AND (after_due < 'infinity' OR id > after_id)
        AND NOT EXISTS (SELECT FROM hookd.lags WHERE endpoint_id = id)
        AND (EXISTS (SELECT FROM hookd.lags) OR hookd.oldest_due_at(id) IS NULL)
      ORDER BY id LIMIT @fetch)
)
SELECT shown.*, concat_ws('/', page.due_at, page.id) AS _cursor
  FROM (SELECT * FROM page ORDER BY due_at, id LIMIT @fetch) page,
       LATERAL (SELECT {shown}, h.*, w.*
                  FROM hookd.endpoints e JOIN hookd.api_endpoint_health h ON h._id = e.id, hookd.waiting(e.id) w
                 WHERE e.id = page.id LIMIT 1) shown
 ORDER BY page.due_at, CASE WHEN page.due_at IS NULL THEN -page.id ELSE page.id END;

-- name: update
-- @changes were checked against @version; if that has passed, the caller starts again.
SELECT FROM hookd.endpoints WHERE id = @endpoint_id::bigint FOR NO KEY UPDATE;
SELECT hookd.refuse(409, 'changed_meanwhile', 'the endpoint is being changed by another request')
  FROM hookd.endpoints WHERE id = @endpoint_id::bigint AND version <> @version::integer;
SELECT hookd.refuse(409, 'external_id_taken', 'another endpoint of this tenant has this external_id',
                    'external_id')
  FROM hookd.endpoints e JOIN hookd.endpoints other USING (tenant)
 WHERE e.id = @endpoint_id::bigint AND other.id <> e.id AND other.external_id = @external_id::text
   AND other.status <> 'deleted';
-- New credentials say that the endpoint is mended, as resuming does. So does asking only for "active" while it is failing.
SELECT hookd.follow_up(e.tenant, 'bring_forward', e.id)
  FROM hookd.endpoints e JOIN hookd.endpoint_health h ON h.endpoint_id = e.id
 WHERE e.id = @endpoint_id::bigint AND e.status = 'active'
   AND (hookd.gets_new_credentials(e, @changes::jsonb)
        OR @changes::jsonb->>'status' = 'active' AND @one_field::boolean
       AND (h.failing_since IS NOT NULL OR h.hold_until > now()));
-- Health starts afresh at a new URL, with new credentials, on resuming or enabling, and if "active" is all that
-- was asked for.
UPDATE hookd.endpoint_health h
   SET epoch = epoch + 1, failures = 0, distress = 0, failing_since = NULL, last_error = NULL,
       probe_gap = NULL, next_probe_at = NULL, hold_until = NULL, notified_at = NULL,
       last_success_at = CASE WHEN NOT moved THEN h.last_success_at END
  FROM hookd.endpoints e, coalesce(@changes::jsonb->>'url' <> e.url, false) AS moved
 WHERE e.id = @endpoint_id::bigint AND h.endpoint_id = e.id
   AND (moved OR hookd.gets_new_credentials(e, @changes::jsonb)
        OR @changes->>'status' = 'active' AND (e.status <> 'active' OR @one_field::boolean));
UPDATE hookd.endpoints e
   SET ({written}) = (SELECT {new_values}
                        FROM (SELECT @changes::jsonb) AS given (changes), jsonb_populate_record(e, changes) r),
       updated_at = now()
 WHERE id = @endpoint_id::bigint;
SELECT status = 'disabled' AS _more FROM hookd.endpoints WHERE id = @endpoint_id::bigint;
SELECT {shown}, h.*, w.* FROM hookd.endpoints e JOIN hookd.api_endpoint_health h ON h._id = e.id, hookd.waiting(e.id) w
 WHERE e.id = @endpoint_id::bigint;

-- name: delete
SELECT CASE WHEN @by_portal::boolean AND cardinality(locked) > 0 THEN
           hookd.refuse(403, 'forbidden', 'the endpoint has locked fields, so a portal link may not delete it') END
  FROM hookd.endpoints
 WHERE id = @endpoint_id::bigint AND status <> 'deleted' AND hookd.visible(tenant, @scope::text)
   FOR NO KEY UPDATE;
SELECT hookd.delete_endpoint(id, 0), EXISTS (SELECT FROM hookd.queue WHERE endpoint_id = e.id) AS _more
  FROM hookd.endpoints e
 WHERE id = @endpoint_id::bigint AND status <> 'deleted' AND hookd.visible(tenant, @scope::text);

-- name: close_first
-- The rest of disabling or deleting: the first 1,000 deliveries are closed before the answer.
SELECT hookd.close_first(@endpoint_id::bigint, 200) AND @slice::integer < 5 AS _more;

-- name: test
WITH endpoint AS (
    SELECT id, tenant, status, coalesce(@type::text, 'hookd.test') AS type FROM hookd.endpoints
     WHERE id = @endpoint_id::bigint AND status <> 'deleted' AND hookd.visible(tenant, @scope::text)
)
SELECT set_config('hookd.created', r.event_id::text, true)
  FROM endpoint e, LATERAL hookd.ingest(
           ARRAY[(1, 0, hookd.new_event_id(), e.tenant, e.type, NULL,
                  json_build_object('only_endpoint', e.id))::hookd.arrival],
           ARRAY[convert_to(coalesce(@data::text, hookd.test_data(e.type)), 'UTF8')], false) r
 WHERE e.status <> 'disabled' OR hookd.refuse(409, 'wrong_state', 'the endpoint is disabled');
UPDATE hookd.queue SET is_test = true
 WHERE event_id = nullif(current_setting('hookd.created', true), '')::uuid AND endpoint_id = @endpoint_id::bigint
RETURNING event_id, hookd.show_delivery_id(event_id, endpoint_id) AS delivery_id;

-- name: for_sending
-- What the endpoint's owner needs in order to send. Large headers, templates and certificates are left out
-- unless @whole. The `||` makes a size that of the value, which may be stored compressed.
SELECT {for_sending},
       h.epoch, h.failures, h.distress, h.failing_since,
       -- An owner stores what it takes for a first success, and that tells of the recovery after a reset.
       CASE WHEN h.alerted_since IS NULL OR h.failures > 0 THEN h.last_success_at END,
       h.probe_gap, h.next_probe_at, h.hold_until
  FROM hookd.endpoints e, hookd.in_force(e) f,
       LATERAL (SELECT * FROM hookd.endpoint_health WHERE endpoint_id = e.id LIMIT 1) h,
       LATERAL (SELECT @whole::boolean OR coalesce(pg_column_size(e.headers || '{}'), 0)
                                            + coalesce(pg_column_size(e.oauth2 || '{}'), 0)
                                            + coalesce(pg_column_size(e.tls || '{}'), 0)
                                            + coalesce(octet_length(e.template::text), 0) <= 8192 AS whole
                 OFFSET 0) s
 WHERE e.id = ANY (@endpoint_ids::bigint[]);
