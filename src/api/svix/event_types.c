#include "api/svix/event_types.h"

#include "api/svix/input.h"
#include "api/svix/json.h"
#include "api/svix/paging.h"
#include "api/svix/serve.h"
#include "base/mem.h"
#include "base/parsed.h"

static const struct field changed_fields[] = {
    {"description", FIELD_TEXT, .required = true, .max = INT32_MAX},
    {"archived", FIELD_BOOLEAN},
    {"deprecated", FIELD_BOOLEAN},
    {"schemas", FIELD_JSON, .check = field_check_is_object},
    {"groupName", FIELD_NAME},
    {"featureFlags", FIELD_NAME, .max_items = 100, .may_be_empty = true},
    {"featureFlag", FIELD_NAME},
    {0},
};

static const struct field new_fields[] = {
    {"name", FIELD_NAME, .required = true, .check = svix_check_uid},
    {.more = changed_fields},
};

static void add_first(struct buf *out, struct span list, struct span row UNUSED)
{
    struct span first;

    buf_add_span(out, list.data && scan_element(&list, &first) ? first : span_of("null"));
}

static const struct svix_view view[] = {
    {"name"},
    {"description", .fallback = "\"\""},
    {"archived"},
    {"deprecated"},
    {"schemas"},
    {"groupName", "group_name"},
    {"featureFlags", "feature_flags"},
    {"featureFlag", "feature_flags", .add = add_first},
    {"createdAt", "created_at"},
    {"updatedAt", "updated_at"},
    {0},
};

/* Versions are whole numbers as a rule, so the longer is the later. */
static struct span latest_schema(struct span schemas)
{
    struct span latest = {0};
    struct span latest_version = {0};

    for (struct span version, schema; schemas.data && scan_member(&schemas, &version, &schema);) {
        if (!latest.data || version.size > latest_version.size ||
            (version.size == latest_version.size &&
             memcmp(version.data, latest_version.data, version.size) > 0)) {
            latest = schema;
            latest_version = version;
        }
    }
    return latest;
}

struct span svix_example_in(struct span schemas, size_t index)
{
    struct span schema = latest_schema(schemas);
    struct span examples = svix_member(schema, "examples");

    if (!examples.data || scan_type_of(examples) != SCAN_ARRAY)
        return svix_member(schema, "example");
    for (struct span example; scan_element(&examples, &example); index--) {
        if (index == 0)
            return example;
    }
    return span_of(NULL);
}

static bool check_body(struct svix_exchange *x, struct error *err UNUSED)
{
    json_t *flag = json_object_get(x->body, "featureFlag");

    if (flag && !parsed_member(x->body, "featureFlags"))
        json_object_set_new(x->body, "featureFlags",
                            json_is_null(flag) ? flag : json_pack("[O]", flag));
    return true;
}

static void set_json(json_t *arguments, const char *name, struct span json)
{
    if (json.data)
        json_object_set_new(arguments, name, json_stringn_nocheck(json.data, json.size));
}

static json_t *arguments_of(const struct svix_exchange *x, const char *expect, bool whole)
{
    static const char *const names[][2] = {
        {"description", "description"},    {"schemas", "schemas"},   {"group_name", "groupName"},
        {"feature_flags", "featureFlags"}, {"archived", "archived"}, {"deprecated", "deprecated"},
    };
    json_t *in_path = json_object_get(x->path, "event_type_name");
    struct span schemas = svix_given_text(x->body, "schemas");
    json_t *arguments = mem_check(json_pack("{sO ss*}", "type",
                                            in_path ? in_path : json_object_get(x->body, "name"),
                                            "expect", expect));

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!svix_copy(arguments, names[i][0], x->body, names[i][1]) && whole)
            json_object_set_new(arguments, names[i][0], json_null());
    }
    set_json(arguments, "schema", latest_schema(schemas));
    set_json(arguments, "example", svix_example_in(schemas, 0));
    return arguments;
}

static void answer(struct svix_exchange *x, struct span row)
{
    svix_add_object(&x->answer, row, view);
    svix_answer(x, svix_member_is(row, "created", "true") ? 201 : 200);
}

static void on_created(struct svix_exchange *x, struct span row)
{
    if (!x->failure) {
        svix_add_object(&x->answer, row, view);
        svix_answer(x, 201);
    } else if (x->failure->kind == ERROR_CONFLICT) {
        svix_refuse(x, ERROR_CONFLICT, "event_type_exists", x->failure->detail);
    } else {
        svix_fail(x, x->failure);
    }
}

static void create(struct svix_exchange *x, struct span none UNUSED)
{
    svix_try(x, OP_EVENT_TYPES_CHANGE, arguments_of(x, "absent", true), on_created);
}

static void put(struct svix_exchange *x, struct span none UNUSED)
{
    svix_run(x, OP_EVENT_TYPES_CHANGE, arguments_of(x, NULL, true), answer);
}

static void patch(struct svix_exchange *x, struct span none UNUSED)
{
    svix_run(x, OP_EVENT_TYPES_CHANGE, arguments_of(x, "present", false), answer);
}

static void get(struct svix_exchange *x, struct span none UNUSED)
{
    svix_run(x, OP_EVENT_TYPES_GET_DETAILS, arguments_of(x, NULL, false), answer);
}

static void delete_type(struct svix_exchange *x, struct span none UNUSED)
{
    if (svix_flag(x, "expunge", false)) {
        svix_run(x, OP_EVENT_TYPES_DELETE, arguments_of(x, NULL, false), svix_answer_nothing);
        return;
    }
    json_object_set_new(x->body, "archived", json_true());
    svix_run(x, OP_EVENT_TYPES_CHANGE, arguments_of(x, "present", false), svix_answer_nothing);
}

static const struct svix_list listing = {OP_EVENT_TYPES_LIST_DETAILS, view, .id = "name",
                                         .ascending = true};

static void list(struct svix_exchange *x, struct span none UNUSED)
{
    json_t *arguments = json_pack("{ss* sb sb}", "position", svix_iterator(x), "with_archived",
                                  svix_flag(x, "include_archived", false), "with_schemas",
                                  svix_flag(x, "with_content", false));

    svix_give_page(x, &listing, arguments);
}

const struct svix_action svix_list_event_types = {SVIX_FORMAT, list};
const struct svix_action svix_create_event_type = {SVIX_FORMAT, create, new_fields,
                                                   .check = check_body};
const struct svix_action svix_get_event_type = {SVIX_FORMAT, get};
const struct svix_action svix_put_event_type = {SVIX_FORMAT, put, changed_fields,
                                                .check = check_body};
const struct svix_action svix_patch_event_type = {SVIX_FORMAT, patch, changed_fields,
                                                  FIELDS_TO_CHANGE, check_body};
const struct svix_action svix_delete_event_type = {SVIX_FORMAT, delete_type};
