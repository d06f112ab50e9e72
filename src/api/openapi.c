#include "api/openapi.h"

#include <assert.h>

#include "api/call.h"
#include "api/operation.h"
#include "base/mem.h"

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

static void extend(json_t *schema, const json_t *schemas)
{
    const char *name = json_string_value(json_object_get(schema, "extends"));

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
        extend(schema, schemas);
    json_object_foreach (schemas, name, schema)
        require_all(schema);
}

static char *write_document(void)
{
    json_t *document = merge_sources();
    json_t *schemas = json_object_get(json_object_get(document, "components"), "schemas");

    complete_schemas(schemas);
    for (const struct route *route = routes; route->method; route++)
        operation_add(document, route);
    json_object_del(document, "routes");
    json_object_del(document, "parameters");
    json_object_del(schemas, "Page"); /* the pattern of each list's own */

    char *text = mem_check(json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(15)));
    json_decref(document);
    return text;
}

void openapi_serve(struct call *call)
{
    if (!call->api->openapi)
        call->api->openapi = write_document();
    http_respond_lasting(call->request, 200, "application/json", span_of(call->api->openapi));
}
