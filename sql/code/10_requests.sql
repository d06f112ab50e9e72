-- What the queries behind the API share: refusing a caller, tenants' walls, and optional filters.

-- Fails the transaction with an error meant for the caller. The SQLSTATE is HK and an HTTP status.
CREATE OR REPLACE FUNCTION hookd.refuse(status integer, code text, detail text, field text DEFAULT '',
                             item integer DEFAULT NULL)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RAISE USING ERRCODE = 'HK' || status, MESSAGE = detail, CONSTRAINT = code, COLUMN = field,
                DATATYPE = coalesce(item::text, '');
END $$;

-- Whether a caller may see a tenant's rows. `scope` is the caller's own tenant; or '' for every
-- tenant but the reserved one; or NULL for all.
CREATE OR REPLACE FUNCTION hookd.visible(tenant text, scope text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN CASE WHEN scope IS NULL THEN true WHEN scope = '' THEN tenant <> 'hookd' ELSE tenant = scope END;

-- An optional filter. API queries are planned with their arguments, so an absent one folds away and
-- a present one can use an index.
CREATE OR REPLACE FUNCTION hookd.matches(value anyelement, wanted anyelement) RETURNS boolean
LANGUAGE sql IMMUTABLE AS 'SELECT wanted IS NULL OR value = wanted';

CREATE OR REPLACE FUNCTION hookd.within(value anyelement, since anyelement, until anyelement) RETURNS boolean
LANGUAGE sql IMMUTABLE
AS 'SELECT (since IS NULL OR value >= since) AND (until IS NULL OR value < until)';

CREATE OR REPLACE FUNCTION hookd.accepted_within(event_id uuid, since timestamptz, until timestamptz)
RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN (since IS NULL OR event_id >= hookd.first_event_id(since))
   AND (until IS NULL OR event_id < hookd.first_event_id(until));

-- A pattern of types, such as order.*, as LIKE takes it. A star stands for at least one character.
CREATE OR REPLACE FUNCTION hookd.like_pattern(pattern text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN replace(regexp_replace(pattern, '([\\%_])', '\\\1', 'g'), '*', '_%');

-- An optional filter by such a pattern.
CREATE OR REPLACE FUNCTION hookd.fits_pattern(type text, pattern text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN pattern IS NULL OR type LIKE hookd.like_pattern(pattern);
