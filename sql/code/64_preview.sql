-- Previews: whether an endpoint would get an event, and why not, in words for the endpoint's owner.

-- The tenant's stored event with the id in `given`. Without an id, `given` with `data`, as if published now.
CREATE OR REPLACE FUNCTION hookd.event_to_preview(owner text, given hookd.events, data text)
RETURNS hookd.events LANGUAGE plpgsql AS $$
DECLARE
    stored hookd.events;
BEGIN
    IF given.event_id IS NULL THEN
        given.event_id := hookd.new_event_id();
        given.occurred_at := coalesce(given.occurred_at, now());
        given.type := coalesce(given.type, 'hookd.test');
        given.data := convert_to(coalesce(data, hookd.test_data(given.type)), 'UTF8');
        RETURN given;
    END IF;
    SELECT * INTO stored FROM hookd.find_events(ARRAY[given.event_id]) WHERE tenant = owner;
    IF NOT FOUND THEN
        PERFORM hookd.refuse(404, 'not_found', 'the tenant has no event ' || given.event_id, 'event_id');
    ELSIF stored.data IS NULL THEN
        PERFORM hookd.refuse(409, 'wrong_state', 'the event''s data has been erased', 'event_id');
    END IF;
    RETURN stored;
END $$;

-- The first few of the items, and how many more there are.
CREATE OR REPLACE FUNCTION hookd.some_of(items text[]) RETURNS text LANGUAGE sql STABLE
RETURN array_to_string(items[:10], ', ')
    || CASE WHEN cardinality(items) > 10 THEN format(' and %s more', cardinality(items) - 10) ELSE '' END;

-- A string in quotes, as it was before hookd.fit_strings(). Half of a pair is shown as U+FFFD.
CREATE OR REPLACE FUNCTION hookd.string_in_words(fitted text) RETURNS text LANGUAGE sql STABLE
RETURN replace(replace(replace(to_json(fitted)::text, '\u0001\u0001', '\u0000'), '\u0001\u0003', '\ufffd'),
               '\u0001\u0002', '\u0001');

CREATE OR REPLACE FUNCTION hookd.pointer_in_words(pointer text) RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN pointer = '' THEN 'data' WHEN pointer ~ '[\x01-\x1f]' THEN hookd.string_in_words(pointer)
            ELSE pointer END;

CREATE OR REPLACE FUNCTION hookd.operand_in_words(operand json) RETURNS text LANGUAGE sql STABLE
RETURN CASE json_typeof(operand) WHEN 'string' THEN hookd.string_in_words(operand #>> '{}') ELSE operand::text END;

CREATE OR REPLACE FUNCTION hookd.condition_in_words(operator text, operand json) RETURNS text LANGUAGE sql STABLE
RETURN CASE operator
    WHEN 'exists' THEN CASE operand::text WHEN 'true' THEN 'be present' ELSE 'be absent' END
    WHEN 'in' THEN 'be one of '
                || hookd.some_of(ARRAY(SELECT hookd.operand_in_words(item) FROM json_array_elements(operand) AS item))
    ELSE CASE operator
             WHEN 'eq' THEN 'be ' WHEN 'ne' THEN 'not be ' WHEN 'prefix' THEN 'be text that starts with '
             WHEN 'gt' THEN 'be greater than ' WHEN 'gte' THEN 'be at least '
             WHEN 'lt' THEN 'be less than ' WHEN 'lte' THEN 'be at most '
             WHEN 'contains' THEN 'be a list that has '
         END || hookd.operand_in_words(operand) END;

-- What the document has at a pointer. A long value is not quoted, which also covers the numbers that
-- hookd.fit_number() has changed.
CREATE OR REPLACE FUNCTION hookd.value_in_words(document jsonb, pointer text) RETURNS text
LANGUAGE plpgsql STABLE AS $$
DECLARE
    path text;
    kind text;
    shown text;
BEGIN
    FOREACH path IN ARRAY hookd.paths_of(pointer) LOOP
        kind := jsonb_path_query_first(document, ('strict ' || path || '.type()')::jsonpath, '{}', true) #>> '{}';
        CONTINUE WHEN kind IS NULL;
        IF kind IN ('array', 'object') THEN
            RETURN CASE kind WHEN 'array' THEN 'a list' ELSE 'an object' END;
        END IF;
        shown := jsonb_path_query_first(document, ('strict ' || path)::jsonpath) #>> '{}';
        RETURN CASE WHEN kind = 'null' THEN 'null'
                    WHEN kind = 'string' AND octet_length(shown) > 100 THEN 'a long text'
                    WHEN kind = 'string' THEN 'the text ' || hookd.string_in_words(shown)
                    WHEN octet_length(shown) > 100 THEN 'a number with many digits'
                    ELSE shown END;
    END LOOP;
    RETURN 'missing';
END $$;

-- A sentence for each condition that fails, unless the filter as a whole holds.
CREATE OR REPLACE FUNCTION hookd.filter_reasons(filter json, data bytea) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    test constant jsonpath := hookd.compile_filter(filter);
    document constant jsonb := CASE WHEN test IS NOT NULL THEN hookd.filterable(data) END;
    alternatives constant integer := (SELECT max(alternative) FROM hookd.conditions_of(filter));
    condition record;
    actual text;
    reasons text[] := '{}';
BEGIN
    IF test IS NULL OR hookd.holds(test, document) THEN
        RETURN reasons;
    END IF;
    FOR condition IN SELECT * FROM hookd.conditions_of(filter) ORDER BY place LOOP
        CONTINUE WHEN hookd.holds(('strict ' || hookd.condition_test(condition.pointer, condition.operator,
                                                                    condition.operand))::jsonpath, document);
        actual := hookd.value_in_words(document, condition.pointer);
        reasons := reasons || concat(
            CASE WHEN alternatives > 1 THEN format('In alternative %s of the filter, ', condition.alternative) END,
            hookd.pointer_in_words(condition.pointer),
            ' must ', hookd.condition_in_words(condition.operator, condition.operand), ', but it is ', actual,
            CASE WHEN condition.operator = 'contains' AND actual = 'a list' THEN ' without it' END, '.');
    END LOOP;
    RETURN reasons;
END $$;

-- Why the endpoint does not want the event; empty if it does. The endpoint need not have been saved.
CREATE OR REPLACE FUNCTION hookd.reasons_against(endpoint hookd.endpoints, event hookd.events) RETURNS text[]
LANGUAGE plpgsql STABLE AS $$
DECLARE
    by_type hookd.endpoints;
    by_channel hookd.endpoints;
    reasons text[] := '{}';
BEGIN
    by_type.type_patterns := hookd.type_patterns(endpoint.event_types);
    by_channel.channels := endpoint.channels;
    IF NOT hookd.subscribes(by_type, event.type, event.channels) THEN
        reasons := reasons || format('The event''s type is %s, but the endpoint gets only %s.',
                                     event.type, hookd.some_of(endpoint.event_types));
    END IF;
    IF NOT hookd.subscribes(by_channel, event.type, event.channels) THEN
        reasons := reasons || format('The event must have one of the channels %s, but it has %s.',
                                     hookd.some_of(endpoint.channels),
                                     coalesce(nullif(hookd.some_of(event.channels), ''), 'none'));
    END IF;
    RETURN reasons || hookd.filter_reasons(endpoint.filter, event.data);
END $$;

-- Gives a stored endpoint, or a blank one, the fields in `unsaved`. There a filter is a string of JSON.
CREATE OR REPLACE FUNCTION hookd.with_unsaved(endpoint hookd.endpoints, unsaved jsonb) RETURNS hookd.endpoints
LANGUAGE plpgsql STABLE AS $$
BEGIN
    endpoint := jsonb_populate_record(endpoint, unsaved - 'filter');
    IF unsaved ? 'filter' THEN
        endpoint.filter := (unsaved->>'filter')::json;
    END IF;
    RETURN endpoint;
END $$;
