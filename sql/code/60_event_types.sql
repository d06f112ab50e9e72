-- What an event type has besides its own columns: versions of its schema, and who is offered it.

CREATE VIEW hookd.api_event_type_details AS
SELECT t.name, t.description, coalesce(d.archived, false) AS archived, coalesce(d.deprecated, false) AS deprecated,
       coalesce(d.schemas, CASE WHEN t.schema IS NOT NULL THEN json_build_object('1', t.schema) END) AS schemas,
       t.example, d.group_name, d.feature_flags, t.created_at, coalesce(d.updated_at, t.created_at) AS updated_at
  FROM hookd.event_types t LEFT JOIN hookd.event_type_details d USING (name);

-- A new `schema` replaces all the versions. One that a client has only respelt does not.
CREATE OR REPLACE FUNCTION hookd.record_type_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO hookd.event_type_details AS d (name) VALUES (NEW.name)
        ON CONFLICT (name) DO UPDATE
       SET updated_at = excluded.updated_at,
           schemas = CASE WHEN NEW.schema::text IS NOT DISTINCT FROM OLD.schema::text THEN d.schemas
                          WHEN NEW.schema IS NULL OR OLD.schema IS NULL THEN NULL
                          WHEN hookd.canonical(convert_to(NEW.schema::text, 'UTF8'))
                             = hookd.canonical(convert_to(OLD.schema::text, 'UTF8')) THEN d.schemas END;
    RETURN NULL;
END $$;

CREATE TRIGGER record_change AFTER UPDATE ON hookd.event_types
    FOR EACH ROW EXECUTE FUNCTION hookd.record_type_change();

-- Whether customers are told of a type: those who hold this portal token, or with NULL the public.
CREATE OR REPLACE FUNCTION hookd.is_offered(type text, portal_key bigint) RETURNS boolean LANGUAGE sql STABLE
RETURN NOT EXISTS (
    SELECT FROM hookd.event_type_details d
     WHERE d.name = type
       AND (d.archived OR d.feature_flags <> '{}'
                      AND (d.feature_flags && (SELECT k.feature_flags FROM hookd.keys k WHERE k.id = portal_key)) IS NOT TRUE));

-- The data of a test event, or of a preview, when the caller has given none.
CREATE OR REPLACE FUNCTION hookd.test_data(type text) RETURNS text LANGUAGE sql STABLE
RETURN coalesce((SELECT example::text FROM hookd.event_types WHERE name = type),
                CASE type WHEN 'svix.ping' THEN '{"success":true}' ELSE '{"message":"This is a test event."}' END);
