#include "api/svix/applications.h"

#include "api/svix/errors.h"
#include "api/svix/input.h"
#include "api/svix/json.h"
#include "api/svix/lookup.h"
#include "api/svix/operational.h"
#include "api/svix/paging.h"
#include "api/svix/serve.h"
#include "base/mem.h"
#include "base/parsed.h"
#include "fields/event.h"

static const struct field fields[] = {
    {"name", FIELD_TEXT, .required = true, .max = FIELD_MAX_NAME_SIZE},
    {"uid", FIELD_NAME, .check = svix_check_uid},
    {"metadata", AS_SVIX_METADATA},
    {"throttleRate", AS_SVIX_RATE},
    {"rateLimit", AS_SVIX_RATE},
    {"id", FIELD_NAME}, /* hookd's own: the id that a new one is to keep from elsewhere */
    {0},
};

static const struct svix_view view[] = {
    {"id"},
    {"uid"},
    {"name"},
    {"metadata", .add = svix_add_metadata},
    {"throttleRate", "rate_limit", .add = svix_add_rate},
    {"rateLimit", "rate_limit", .add = svix_add_rate},
    {"createdAt", "created_at"},
    {"updatedAt", "updated_at"},
    {"tenant"},
    {0},
};

static bool check_values(json_t *values, struct error *err)
{
    struct span name = svix_given_text(values, "name");

    if (name.data && name.size == 0)
        return error_invalid_field(err, "name", "must not be empty");
    /* Customers often choose their own uid, and this one's endpoints would get everyone's alerts.
     */
    if (span_is(svix_given_text(values, "uid"), RESERVED_TENANT))
        return error_invalid_field(err, "uid", "is reserved for hookd's own alerts");
    return svix_check_uid_prefix(values, "app_", err) &&
           svix_merge_spellings(values, "throttleRate", "rateLimit", err);
}

static bool check_body(struct svix_exchange *x, struct error *err)
{
    return check_values(x->body, err);
}

static json_t *arguments_of(const json_t *values)
{
    json_t *arguments = mem_check(json_object());

    svix_copy(arguments, "name", values, "name");
    svix_copy(arguments, "uid", values, "uid");
    svix_copy(arguments, "metadata", values, "metadata");
    svix_copy(arguments, "rate_limit", values, "throttleRate");
    return arguments;
}

static void make(struct svix_exchange *x, const json_t *values, svix_step *next)
{
    json_t *arguments = arguments_of(values);

    svix_copy(arguments, "id", values, "id");
    svix_run(x, OP_APPLICATIONS_CREATE, arguments, next);
}

static void answer(struct svix_exchange *x, struct span row)
{
    svix_add_object(&x->answer, row, view);
    svix_answer(x, svix_member_is(row, "created", "true") ? 201 : 200);
}

static void on_made(struct svix_exchange *x, struct span row)
{
    json_decref(x->tenant);
    x->tenant = svix_member_value(row, "tenant"); /* a kept answer is erased with it */
    if (svix_member_is(row, "created", "true") || svix_flag(x, "get_if_exists", false))
        answer(x, row);
    else
        svix_refuse(x, ERROR_CONFLICT, "id_taken", "another application has this id or uid");
}

static void create(struct svix_exchange *x, struct span none UNUSED)
{
    make(x, x->body, on_made);
}

static void update(struct svix_exchange *x, bool whole)
{
    json_t *arguments = arguments_of(x->body);

    json_object_set(arguments, "tenant", x->tenant);
    if (whole)
        json_object_set_new(arguments, "whole", json_true());
    svix_run(x, OP_APPLICATIONS_UPDATE, arguments, answer);
}

static void put(struct svix_exchange *x, struct span application)
{
    if (application.data)
        update(x, true);
    else
        make(x, x->body, on_made);
}

static void patch(struct svix_exchange *x, struct span application UNUSED)
{
    update(x, false);
}

static void delete_application(struct svix_exchange *x, struct span application UNUSED)
{
    svix_run(x, OP_TENANTS_DELETE, svix_scope_new(x), svix_answer_nothing);
}

static const struct svix_list listing = {OP_APPLICATIONS_LIST, view, .ascending = true};

static void list(struct svix_exchange *x, struct span none UNUSED)
{
    struct error err;

    if (svix_flag(x, "exclude_apps_with_svix_play_endpoints", false)) {
        error_invalid_field(&err, "query.exclude_apps_with_svix_play_endpoints",
                            "is not supported by hookd");
        svix_fail(x, &err);
        return;
    }

    json_t *arguments =
        json_pack("{ss* sb sb}", "position", svix_iterator(x), "with_endpoints",
                  svix_flag(x, "exclude_apps_with_no_endpoints", false), "not_all_disabled",
                  svix_flag(x, "exclude_apps_with_disabled_endpoints", false));
    svix_give_page(x, &listing, arguments);
}

/* The member's text is replaced by its checked values. */
bool svix_check_brought_application(struct svix_exchange *x, struct error *err)
{
    struct span text = svix_given_text(x->body, "application");

    if (!text.data)
        return true;

    json_t *values = mem_check(json_object());
    bool ok =
        svix_read_object(values, fields, text, FIELDS_TO_MAKE, err) && check_values(values, err);
    json_object_set_new(x->body, "application", values);
    return ok || svix_place_error(err, "application");
}

void svix_make_brought_application(struct svix_exchange *x, svix_step *next)
{
    const json_t *values = parsed_member(x->body, "application");
    struct error err;

    if (!values) {
        svix_refuse_application(x);
    } else if (json_equal(json_object_get(values, "uid"), json_object_get(x->path, "app_id"))) {
        make(x, values, next);
    } else {
        error_invalid_field(&err, "application.uid", "must be the one in the path");
        svix_fail(x, &err);
    }
}

const struct svix_action svix_list_applications = {SVIX_FORMAT, list};
const struct svix_action svix_create_application = {SVIX_FORMAT, create, fields,
                                                    .check = check_body};
const struct svix_action svix_get_application = {SVIX_FORMAT, answer};
const struct svix_action svix_put_application = {SVIX_FORMAT, put, fields, .check = check_body,
                                                 .makes_application = true};
const struct svix_action svix_patch_application = {SVIX_FORMAT, patch, fields, FIELDS_TO_CHANGE,
                                                   check_body};
const struct svix_action svix_delete_application = {SVIX_FORMAT, delete_application};
