#include "api/openapi/document.h"

#include <assert.h>

#include "api/openapi/operation.h"
#include "api/request.h"
#include "base/mem.h"
#include "base/parsed.h"
#include "fields/endpoint.h"
#include "fields/event.h"
#include "fields/schema.h"

struct openapi {
    const struct route *routes;
    char *text; /* once it has been asked for */
};

/* The tables that a schema's "declared" may name. */
static const struct {
    const char *name;
    const struct field *fields;
} tables[] = {
    {"endpoint", endpoint_fields},
    {"event", event_fields},
};

static json_t *merge_sources(void)
{
    json_t *sources = json_loads(openapi_sources, JSON_REJECT_DUPLICATES, NULL);
    json_t *document = mem_check(json_pack("{ss s{ss} s[] s{}}", "openapi", "3.1.0", "info",
                                           "version", HOOKD_VERSION, "tags", "paths"));

    assert(sources);
    for (size_t i = 0; i < json_array_size(sources); i++)
        json_object_update_recursive(document, json_array_get(sources, i));
    json_decref(sources);
    return document;
}

/* Puts the members of `base` before those of `object`, which win. */
static void inherit(json_t *object, const json_t *base)
{
    json_t *both = mem_check(json_deep_copy(base));

    json_object_update(both, object);
    json_object_clear(object);
    json_object_update_new(object, both);
}

static json_t *example_of(const json_t *schema)
{
    return json_array_get(json_object_get(schema, "examples"), 0);
}

static const struct field *table_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(tables); i++) {
        if (strcmp(name, tables[i].name) == 0)
            return tables[i].fields;
    }
    return NULL;
}

/* Describes a field as its row does, under whatever the note says of it. A field that the note does
 * not name goes into `unnamed`. */
static void declare_field(json_t *schema, const struct field *field, json_t *unnamed)
{
    json_t *properties = json_object_get(schema, "properties");
    json_t *note = json_object_get(properties, field->name);

    if (json_is_null(note)) {
        json_object_del(properties, field->name);
        return;
    }

    json_t *property = field_shown_schema_new(field);
    json_object_update(property, note);
    json_object_set_new(note ? properties : unnamed, field->name, property);
    if (!json_object_get(example_of(schema), field->name))
        json_object_set_new(example_of(schema), field->name, field_default_new(field));
}

static void declare(json_t *schema)
{
    const struct field *fields = table_named(parsed_text(schema, "declared"));

    if (!fields)
        return;

    json_t *unnamed = mem_check(json_object());
    FIELD_EACH (field, fields) {
        if (field_is_shown(field) && field->access != FIELD_COMPUTED)
            declare_field(schema, field, unnamed);
    }
    inherit(json_object_get(schema, "properties"), unnamed);
    json_object_del(schema, "declared");
    json_decref(unnamed);
}

static void extend(json_t *schema, const json_t *schemas)
{
    const char *name = parsed_text(schema, "extends");

    if (!name)
        return;

    const json_t *base = json_object_get(schemas, name);
    inherit(json_object_get(schema, "properties"), json_object_get(base, "properties"));
    if (example_of(schema))
        inherit(example_of(schema), example_of(base));
    json_object_del(schema, "extends");
}

static void require_all(json_t *schema)
{
    json_t *properties = json_object_get(schema, "properties");
    json_t *optional = json_object_get(schema, "optional");
    json_t *required = mem_check(json_array());
    const char *name;
    json_t *property;

    json_object_foreach (properties, name, property) {
        if (!json_object_get(optional, name))
            json_array_append_new(required, json_string(name));
    }
    if (json_array_size(required) > 0)
        json_object_set(schema, "required", required);
    if (optional) {
        json_object_update(properties, optional);
        json_object_del(schema, "optional");
    }
    json_decref(required);
}

static void complete_schemas(json_t *schemas)
{
    const char *name;
    json_t *schema;

    json_object_foreach (schemas, name, schema)
        declare(schema);
    json_object_foreach (schemas, name, schema)
        extend(schema, schemas);
    json_object_foreach (schemas, name, schema)
        require_all(schema);
}

static bool is_word(const json_t *value, const char *word)
{
    return span_is(span_of(json_string_value(value)), word);
}

static bool takes_any_members(const json_t *schema)
{
    const json_t *type = json_object_get(schema, "type");

    return (is_word(type, "object") || is_word(json_array_get(type, 0), "object")) &&
           !json_object_get(schema, "properties") && !json_object_get(schema, "anyOf") &&
           !json_object_get(schema, "additionalProperties");
}

/* JSON Schema lets an object have any members unless it says otherwise. But generators of clients
 * take an object that names none for one that must be empty, so the document has to say it. */
static void open_free_objects(json_t *node)
{
    const char *key;
    json_t *child;

    for (size_t i = 0; i < json_array_size(node); i++)
        open_free_objects(json_array_get(node, i));
    json_object_foreach (node, key, child) {
        if (strcmp(key, "example") != 0 && strcmp(key, "examples") != 0)
            open_free_objects(child);
    }
    if (takes_any_members(node))
        json_object_set_new(node, "additionalProperties", json_true());
}

static char *write_document(const struct route *routes)
{
    json_t *document = merge_sources();
    json_t *schemas = json_object_get(json_object_get(document, "components"), "schemas");

    complete_schemas(schemas);
    for (const struct route *route = routes; route->method; route++)
        operation_add(document, route);
    json_object_del(document, "routes");
    json_object_del(document, "parameters");
    json_object_del(schemas, "Page"); /* the pattern of each list's own */
    open_free_objects(document);

    char *text = mem_check(json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(15)));
    json_decref(document);
    return text;
}

struct openapi *openapi_new(const struct route *routes)
{
    struct openapi *openapi = NEW(struct openapi);

    openapi->routes = routes;
    return openapi;
}

void openapi_free(struct openapi *openapi)
{
    free(openapi->text);
    free(openapi);
}

static void answer(struct request *request, struct op_result *result UNUSED)
{
    struct openapi *openapi = request->services->openapi;

    if (!openapi->text)
        openapi->text = write_document(openapi->routes);
    http_respond_lasting(request->http, 200, "application/json", span_of(openapi->text));
}

const struct route_format openapi_format = {request_read_fields, answer};
