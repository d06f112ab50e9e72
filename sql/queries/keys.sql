-- name: create
SELECT * FROM hookd.add_key(@hash::text, @name::text, @role::text, @tenant::text, @role = 'read', NULL)
 WHERE @role <> 'pull'
 UNION ALL
SELECT * FROM hookd.add_pull_key(@hash, @name, @endpoint_id::bigint, @tenant, @scope::text) WHERE @role = 'pull';

-- name: create_portal
-- An expired token is kept for a week, so that whoever follows its link is told what happened.
WITH made AS MATERIALIZED (
    SELECT * FROM hookd.add_link(@hash::text, coalesce(@name::text, 'portal'), @tenant::text,
                                 coalesce(@read_only::boolean, false), coalesce(@ttl::interval, '1 hour'),
                                 @theme::text, coalesce(@show_payloads::boolean, true), @return_url::text)
), forgotten AS (
    DELETE FROM hookd.keys
     WHERE id = ANY (ARRAY(SELECT id FROM hookd.keys WHERE expires_at < now() - interval '7 days'
                            LIMIT 100 FOR UPDATE SKIP LOCKED))
)
SELECT * FROM made;

-- name: describe_link
SELECT coalesce((SELECT name FROM hookd.tenants t WHERE t.tenant = k.tenant), tenant) AS account,
       coalesce(theme, 'system') AS theme, coalesce(show_payloads, true) AS show_payloads, return_url,
       date_part('epoch', expires_at - now()) AS seconds_left
  FROM (SELECT) caller LEFT JOIN hookd.keys k ON id = @key_id::bigint;

-- name: replace_pull_key
-- The lock makes calls for one endpoint take turns, so that each revokes the key of the one before.
SELECT FROM hookd.endpoints WHERE id = @endpoint_id::bigint AND hookd.visible(tenant, @scope::text) FOR NO KEY UPDATE;
SELECT made.*
  FROM hookd.endpoints e,
       hookd.replace_pull_key(@hash::text, e, @by_portal::boolean, @hides_payloads::boolean) made
 WHERE e.id = @endpoint_id::bigint AND e.status <> 'deleted' AND hookd.visible(e.tenant, @scope::text);

-- name: list
-- Portal tokens are many and short-lived, and are listed only when asked for.
SELECT *, _id::text AS _cursor FROM hookd.api_keys
 WHERE hookd.visible(tenant, @scope::text) AND hookd.matches(tenant, @tenant::text)
   AND CASE WHEN @role::text IS NULL THEN role <> 'portal' ELSE role = @role END
   AND (@since::timestamptz IS NULL OR _id >= hookd.first_id(@since))
   AND (@until::timestamptz IS NULL OR _id < hookd.first_id(@until))
   AND (@cursor::bigint IS NULL OR _id < @cursor)
 ORDER BY _id DESC LIMIT @fetch::integer;

-- name: revoke
DELETE FROM hookd.keys WHERE id = @key_id::bigint AND hookd.visible(tenant, @scope::text) RETURNING 1;

-- name: refuse_revoked
SELECT hookd.refuse(401, 'unauthorized', 'the key is not valid')
  FROM unnest(@key_ids::bigint[]) AS given WHERE (SELECT true FROM hookd.keys WHERE id = given) IS NULL;

-- name: look_up
SELECT substr(hash, length(hash) - 31), id, name, role, tenant, endpoint_id, read_only, NOT show_payloads,
       coalesce(hookd.tenant_began(tenant), 'epoch'), expires_at, now()
  FROM hookd.keys
 WHERE hash = ANY (@hashes::bytea[] || ARRAY(SELECT hookd.later_key_hash(given) FROM unnest(@hashes) AS given));
