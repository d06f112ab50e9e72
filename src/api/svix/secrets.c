#include "api/svix/secrets.h"

#include "api/svix/errors.h"
#include "api/svix/input.h"
#include "api/svix/json.h"
#include "api/svix/serve.h"
#include "base/mem.h"
#include "base/parsed.h"

static const struct field rotation_fields[] = {
    {"key", FIELD_TEXT, .max = INT32_MAX},
    {"gracePeriodSeconds", FIELD_INTEGER, .max = 7 * DAY / SECOND},
    {0},
};

static const struct field header_fields[] = {
    {"headers", FIELD_OBJECT, .required = true},
    {0},
};

static const struct field header_patch_fields[] = {
    {"headers", FIELD_OBJECT},
    {"deleteHeaders", FIELD_NAME, .max_items = 1000, .may_be_empty = true},
    {0},
};

/* No base64 has an underscore, and every prefix does. */
json_t *svix_secret_new(const json_t *values, const char *name)
{
    const char *given = svix_given_text(values, name).data;

    return given ? mem_check(json_sprintf("%s%s", strchr(given, '_') ? "" : "whsec_", given))
                 : NULL;
}

static void answer_secret(struct svix_exchange *x, struct span row)
{
    struct span public_key = svix_member(row, "public_key");

    buf_add_text(&x->answer, "{\"key\":");
    buf_add_span(&x->answer, public_key.data ? public_key : svix_member(row, "secret"));
    buf_add_char(&x->answer, '}');
    svix_answer(x, 200);
}

static void get_secret(struct svix_exchange *x, struct span application UNUSED)
{
    svix_run(x, OP_ENDPOINTS_GET_SECRET, svix_endpoint_new(x), answer_secret);
}

/* Svix's SDKs fail without the new key since version 2.7, and some earlier ones fail on any body.
 * Each names itself as in "svix-libs/2.7.0/python". */
static bool expects_new_key(const struct svix_exchange *x)
{
    const char *agent = http_header(x->request->http, "user-agent");
    char *rest;

    if (!span_starts_with(span_of(agent), "svix-libs/"))
        return false;

    unsigned long major = strtoul(agent + strlen("svix-libs/"), &rest, 10);
    return major > 2 || (major == 2 && *rest == '.' && strtoul(rest + 1, NULL, 10) >= 7);
}

static void fail_rotation(struct svix_exchange *x)
{
    struct error err = *x->failure;

    if (err.kind == ERROR_INVALID && strcmp(err.field, "secret") == 0)
        error_invalid_field(&err, "key", "%s", x->failure->detail + strlen("secret: "));
    svix_fail(x, &err);
}

static void on_rotated(struct svix_exchange *x, struct span row)
{
    if (x->failure)
        fail_rotation(x);
    else if (expects_new_key(x))
        answer_secret(x, row);
    else
        svix_answer(x, 204);
}

static void rotate_secret(struct svix_exchange *x, struct span application UNUSED)
{
    svix_try(x, OP_ENDPOINTS_ROTATE_SECRET,
             json_pack("{sO so so*}", "endpoint_id", x->endpoint_id, "overlap",
                       svix_seconds_new(x->body, "gracePeriodSeconds", DAY / SECOND), "secret",
                       svix_secret_new(x->body, "key")),
             on_rotated);
}

static void answer_headers(struct svix_exchange *x, struct span row)
{
    static const struct svix_view view[] = {{"headers"}, {"sensitive", "masked"}, {0}};

    svix_add_object(&x->answer, row, view);
    svix_answer(x, 200);
}

static void get_headers(struct svix_exchange *x, struct span application UNUSED)
{
    svix_run(x, OP_ENDPOINTS_GET_HEADERS, svix_endpoint_new(x), answer_headers);
}

static void put_headers(struct svix_exchange *x, struct span application UNUSED)
{
    json_t *arguments = svix_endpoint_new(x);

    svix_copy(arguments, "headers", x->body, "headers");
    svix_run(x, OP_ENDPOINTS_UPDATE, arguments, svix_answer_nothing);
}

/* A header that is both set and deleted is set, even under another spelling, since the operation
 * passes over a null. */
static void patch_headers(struct svix_exchange *x, struct span application UNUSED)
{
    const json_t *deleted = json_object_get(x->body, "deleteHeaders");
    json_t *headers = mem_check(json_object());

    for (size_t i = 0; i < json_array_size(deleted); i++)
        json_object_set_new(headers, json_string_value(json_array_get(deleted, i)), json_null());
    json_object_update(headers, parsed_member(x->body, "headers"));
    svix_run(x, OP_ENDPOINTS_CHANGE_HEADERS,
             json_pack("{sO so}", "endpoint_id", x->endpoint_id, "headers", headers),
             svix_answer_nothing);
}

const struct svix_action svix_get_secret = {SVIX_FORMAT, get_secret};
const struct svix_action svix_rotate_secret = {SVIX_FORMAT, rotate_secret, rotation_fields};
const struct svix_action svix_get_headers = {SVIX_FORMAT, get_headers};
const struct svix_action svix_put_headers = {SVIX_FORMAT, put_headers, header_fields};
const struct svix_action svix_patch_headers = {SVIX_FORMAT, patch_headers, header_patch_fields};
