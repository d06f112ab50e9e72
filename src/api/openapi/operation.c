#include "api/openapi/operation.h"

#include <ctype.h>
#include <stdio.h>

#include "base/buf.h"
#include "base/mem.h"
#include "base/parsed.h"
#include "fields/schema.h"
#include "ops/arguments.h"

/* libmicrohttpd gives these itself, before any route is chosen. */
enum {
    URI_TOO_LONG = 414,
    HEADERS_TOO_LARGE = 431
};

struct draft {
    const struct route *route;
    const struct op *op;
    const json_t *note;
    const json_t *shared_parameters;
    json_t *schemas;
    json_t *operation;
};

static json_t *refer(const char *section, const char *name)
{
    return mem_check(json_pack("{ss+++}", "$ref", "#/components/", section, "/", name));
}

/* `fallback` is the description if the note has none. */
static json_t *describe_field(const struct draft *draft, const struct field *field,
                              const char *fallback, bool nullable)
{
    json_t *own = json_object_get(json_object_get(draft->note, "fields"), field->name);
    const char *words =
        json_is_string(own) ? json_string_value(own) : parsed_text(own, "description");
    json_t *schema = field_schema_new(field, words ? words : fallback, nullable);

    json_object_update_missing(schema, own);
    return schema;
}

static void add_parameter(const struct draft *draft, const struct field *field, bool in_path)
{
    const char *place = in_path ? "path" : "query";
    const char *shared = parsed_text(json_object_get(draft->shared_parameters, place), field->name);
    json_t *schema = describe_field(draft, field, shared, false);

    json_array_append_new(json_object_get(draft->operation, "parameters"),
                          json_pack("{ss ss sb sO* so}", "name", field->name, "in", place,
                                    "required", in_path, "description",
                                    json_object_get(schema, "description"), "schema", schema));
    json_object_del(schema, "description");
}

static void add_parameters(const struct draft *draft)
{
    const struct route *route = draft->route;

    for (const char *at = strchr(route->path, '{'); at; at = strchr(at + 1, '{')) {
        char *name = mem_copy(at + 1, strcspn(at + 1, "}"));
        const struct field *target = field_find(op_targets, span_of(name));

        add_parameter(draft, target ? target : &(struct field){name, FIELD_NAME}, true);
        free(name);
    }
    FIELD_EACH (each, draft->op->filters)
        add_parameter(draft, each, false);
    json_array_extend(json_object_get(draft->operation, "parameters"),
                      json_object_get(draft->note, "parameters"));
}

static json_t *body_schema(const struct draft *draft)
{
    const json_t *given = json_object_get(draft->schemas, parsed_text(draft->note, "gives"));
    json_t *properties = mem_check(json_object());
    json_t *required = mem_check(json_array());

    FIELD_EACH (field, draft->op->fields) {
        const json_t *namesake = json_object_get(json_object_get(given, "properties"), field->name);
        bool is_required = field->required && draft->op->use == FIELDS_TO_MAKE;

        if (!field_is_taken(field, draft->op->use))
            continue;
        json_object_set_new(
            properties, field->name,
            describe_field(draft, field, parsed_text(namesake, "description"), !is_required));
        if (is_required)
            json_array_append_new(required, json_string(field->name));
    }
    return mem_check(json_pack("{ss so so sb}", "type", "object", "properties", properties,
                               "required", required, "additionalProperties", false));
}

static void add_body(const struct draft *draft)
{
    const char *name = parsed_text(draft->note, "takes");

    if (!draft->op->fields)
        return;
    if (!name)
        name = "Undescribed";

    json_t *schema = refer("schemas", name);
    if (!json_object_get(draft->schemas, name))
        json_object_set_new(draft->schemas, name, body_schema(draft));
    if (draft->op->batch) {
        schema = json_pack("{ss so si si}", "type", "array", "items", schema, "minItems", 1,
                           "maxItems", OP_MAX_BATCH_COUNT);
    }
    json_object_set_new(draft->operation, "requestBody",
                        json_pack("{sb s{s{so sO*}}}", "required", route_needs_body(draft->route),
                                  "content", "application/json", "schema", schema, "example",
                                  json_object_get(draft->note, "example")));
}

static json_t *refer_to_page(const struct draft *draft, const char *row)
{
    json_t *page = mem_check(json_deep_copy(json_object_get(draft->schemas, "Page")));
    json_t *rows = json_object_get(json_object_get(page, "properties"), "data");
    char *name = mem_printf("%sPage", row);
    json_t *reference = refer("schemas", name);

    json_object_set_new(rows, "items", refer("schemas", row));
    json_object_set_new(draft->schemas, name, page);
    free(name);
    return reference;
}

/* `description` may be NULL. */
static json_t *success(const struct draft *draft, unsigned status, const char *description)
{
    const char *name = parsed_text(draft->note, "gives");
    bool paged = field_find(draft->op->filters, span_of("cursor"));
    json_t *response = mem_check(json_pack("{ss*}", "description", description));

    if (name && status < 300 && status != 204) {
        json_t *schema = paged ? refer_to_page(draft, name) : refer("schemas", name);

        json_object_set_new(response, "content",
                            json_pack("{s{so}}", "application/json", "schema", schema));
    }
    return response;
}

/* Whether the route can refuse in this way, whatever its handler does. */
static bool implies(const struct route *route, unsigned status)
{
    const struct op *op = &op_table[route->op];

    switch (status) {
    case ERROR_MALFORMED:
    case ERROR_TOO_LARGE:
        return op->fields;
    case ERROR_UNAUTHORIZED:
    case ERROR_FORBIDDEN:
    case ERROR_INVALID:
    case ERROR_INTERNAL:
        return op->needs != PERMIT_ANYONE;
    case ERROR_RATE_LIMITED:
        return op->needs != PERMIT_ANYONE &&
               (op->needs == PERMIT_PUBLISH || access_role_has(ROLE_PORTAL, op->needs));
    case ERROR_NOT_FOUND:
        return strchr(route->path, '{');
    case URI_TOO_LONG:
    case HEADERS_TOO_LARGE:
    case ERROR_UNAVAILABLE:
        return true;
    default:
        return false;
    }
}

static void add_response(const struct draft *draft, unsigned status)
{
    const struct route *route = draft->route;
    char key[16];
    json_t *response = NULL;

    snprintf(key, sizeof key, "%u", status);

    const char *description = parsed_text(json_object_get(draft->note, "answers"), key);
    if (status < 400 && (description || status == (route->status ? route->status : 200))) {
        response = success(draft, status, description);
    } else if (description || implies(route, status)) {
        char *name = mem_printf("Error%u", status);

        response = refer("responses", name);
        if (description)
            json_object_set_new(response, "description", json_string(description));
        free(name);
    }
    if (response)
        json_object_set_new(json_object_get(draft->operation, "responses"), key, response);
}

/* The roles are in "x-roles" for programs, and end the description for people. */
static void add_access(const struct draft *draft)
{
    enum permission needs = draft->op->needs;
    const char *description = parsed_text(draft->note, "description");
    struct buf text = {0};

    if (needs == PERMIT_ANYONE) {
        json_object_set_new(draft->operation, "security", json_array());
        return;
    }

    json_t *roles = mem_check(json_array());
    if (description)
        buf_printf(&text, "%s\n\n", description);
    for (enum role role = 0; role_names[role]; role++) {
        if (access_role_has(role, needs)) {
            buf_printf(&text, "%s`%s`",
                       json_array_size(roles) ? ", " : "Roles: ", role_names[role]);
            json_array_append_new(roles, json_string(role_names[role]));
        }
    }
    buf_add_text(&text, needs & GLOBAL_PERMISSIONS ? "; not bound to a tenant." : ".");
    json_object_set_new(draft->operation, "description", json_string(buf_text(&text)));
    json_object_set_new(draft->operation, "x-roles", roles);
    buf_free(&text);
}

static void copy_note(const struct draft *draft)
{
    static const char *const used[] = {"takes",   "example", "gives",
                                       "answers", "fields",  "parameters"};
    json_t *rest = json_deep_copy(draft->note);

    for (size_t i = 0; i < COUNT_OF(used); i++)
        json_object_del(rest, used[i]);
    json_object_update_recursive(draft->operation, rest);
    json_decref(rest);
}

static void place(json_t *paths, const struct route *route, json_t *operation)
{
    char *method = mem_strdup(route->method);

    for (char *c = method; *c; c++)
        *c = (char)tolower(*c);
    if (!json_object_get(paths, route->path))
        json_object_set_new(paths, route->path, json_object());
    json_object_set_new(json_object_get(paths, route->path), method, operation);
    free(method);
}

void operation_add(json_t *document, const struct route *route)
{
    char *key = mem_printf("%s %s", route->method, route->path);
    const struct draft draft = {
        .route = route,
        .op = &op_table[route->op],
        .note = json_object_get(json_object_get(document, "routes"), key),
        .shared_parameters = json_object_get(document, "parameters"),
        .schemas = json_object_get(json_object_get(document, "components"), "schemas"),
        .operation = mem_check(json_pack("{s[] s{}}", "parameters", "responses")),
    };

    add_parameters(&draft);
    add_body(&draft);
    for (unsigned status = 200; status <= ERROR_UNAVAILABLE; status++)
        add_response(&draft, status);
    copy_note(&draft);
    add_access(&draft);
    place(json_object_get(document, "paths"), route, draft.operation);
    free(key);
}
