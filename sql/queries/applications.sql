-- Tenants as applications. @given lists the fields that the caller has given, those that are null too.

-- name: create
SELECT set_config('hookd.created', created || ' ' || owner, true)
  FROM hookd.add_application(@id::text, @uid::text, @name::text, @metadata::json, @rate_limit::float8, @scope::text);
SELECT a.*, made LIKE 'true %' AS created FROM current_setting('hookd.created') AS made, hookd.api_applications a
 WHERE tenant = substr(made, strpos(made, ' ') + 1);

-- name: update
-- With @whole, a uid or a rate that is not given is cleared, if the caller may do that.
UPDATE hookd.tenants
   SET name = coalesce(@name::text, name),
       metadata = CASE WHEN 'metadata' = ANY (@given::text[]) OR @whole::boolean THEN @metadata::json ELSE metadata END
 WHERE tenant = @tenant::text AND hookd.visible(tenant, @scope::text);
SELECT CASE WHEN 'uid' = ANY (@given::text[]) OR clears THEN hookd.set_uid(tenant, @uid::text, @scope::text) END,
       CASE WHEN 'rate_limit' = ANY (@given) OR clears THEN hookd.set_rate_limit(tenant, @rate_limit::float8, @scope) END
  FROM hookd.tenants, coalesce(@whole::boolean AND @scope::text IS NULL, false) AS clears
 WHERE tenant = @tenant::text AND hookd.visible(tenant, @scope);
SELECT * FROM hookd.api_applications WHERE tenant = @tenant::text AND hookd.visible(tenant, @scope::text);

-- name: list
-- The reserved tenant is left out, so that a script over all applications leaves the alerts alone.
SELECT *, id AS _cursor FROM hookd.api_applications a
 WHERE hookd.visible(tenant, coalesce(@scope::text, ''))
   AND (@cursor::text IS NULL OR CASE WHEN @ascending::boolean THEN id > @cursor ELSE id < @cursor END)
   AND (@with_endpoints::boolean IS NOT TRUE
        OR (SELECT true FROM hookd.endpoints WHERE tenant = a.tenant AND status <> 'deleted' LIMIT 1))
   AND (@not_all_disabled::boolean IS NOT TRUE
        OR (SELECT bool_and(status = 'disabled') FROM hookd.endpoints
             WHERE tenant = a.tenant AND status <> 'deleted') IS NOT TRUE)
 ORDER BY CASE WHEN @ascending THEN id END, id DESC LIMIT @fetch::integer;

-- name: find
-- The application, and its endpoint if one is named. `unknown_type` is the first of @types that is no pattern,
-- is not in the registry or is archived there, and is new to the endpoint.
SELECT a.*, hookd.tenant_began(a.tenant) AS began, hookd.show_id('ep', e.id) AS endpoint_id,
       coalesce(e.imported_id, hookd.show_id('ep', e.id)) AS shown_endpoint_id, e.status AS endpoint_status,
       (SELECT type FROM unnest(@types::text[]) AS type
         WHERE type NOT LIKE '%*' AND type <> ALL (coalesce(e.event_types, '{}'))
           AND (SELECT true FROM hookd.api_event_type_details WHERE name = type AND NOT archived) IS NULL
         LIMIT 1) AS unknown_type
  FROM hookd.api_applications a LEFT JOIN LATERAL hookd.find_endpoint(a.tenant, @endpoint::text) e ON true
 WHERE a.tenant = (SELECT hookd.find_application(@application::text)) AND hookd.visible(a.tenant, @scope::text);

-- name: tenants
SELECT name, hookd.find_application(name) FROM unnest(@names::text[]) AS name;

-- name: endpoints
SELECT *, _id::text AS _cursor FROM hookd.api_brief_endpoints
 WHERE tenant = @tenant::text AND hookd.visible(tenant, @scope::text) AND status <> 'deleted'
   AND (@since::timestamptz IS NULL OR _id >= hookd.first_id(@since))
   AND (@cursor::bigint IS NULL OR CASE WHEN @ascending::boolean THEN _id > @cursor ELSE _id < @cursor END)
 ORDER BY CASE WHEN @ascending THEN _id END, _id DESC LIMIT @fetch::integer;

-- name: describe_endpoints
-- A row for each of @endpoint_ids, in their order, deleted or not.
SELECT e.*, n::text AS _cursor FROM unnest(@endpoint_ids::text[]) WITH ORDINALITY wanted (id, n)
  LEFT JOIN LATERAL (SELECT * FROM hookd.api_brief_endpoints
                      WHERE _id = hookd.read_endpoint_id(wanted.id) AND tenant = @tenant::text
                        AND hookd.visible(tenant, @scope::text)
                        AND (@since::timestamptz IS NULL OR _id >= hookd.first_id(@since)) LIMIT 1) e ON true
 ORDER BY n;

-- name: replays
-- The replays that people have started for one endpoint.
SELECT *, _id::text AS _cursor FROM hookd.api_replays
 WHERE _kind = 'replay' AND _endpoint_id IS NOT NULL AND NOT dry_run AND NOT automatic
   AND hookd.visible(tenant, @scope::text) AND (@statuses::text[] IS NULL OR status = ANY (@statuses))
   AND (@selections::text[] IS NULL OR "select" = ANY (@selections))
   AND (@since::timestamptz IS NULL OR _id >= hookd.first_id(@since))
   AND (@cursor::bigint IS NULL OR CASE WHEN @ascending::boolean THEN _id > @cursor ELSE _id < @cursor END)
 ORDER BY CASE WHEN @ascending THEN _id END, _id DESC LIMIT @fetch::integer;
