#include "ops/keys.h"

#include "base/mem.h"
#include "base/parsed.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "base/url.h"
#include "db/json.h"
#include "ops/call.h"
#include "ops/callers.h"
#include "ops/page.h"

static const char *const key_roles[] = {"admin", "publish", "read", "pull", NULL};

const struct field key_fields[] = {
    {"name", FIELD_KEY, .required = true},
    {"role", FIELD_CHOICE, .required = true, .choices = key_roles},
    {"tenant", FIELD_NAME},
    {"endpoint_id", FIELD_ID, .prefix = "ep"},
    {0},
};

const struct field key_filters[] = {
    {"tenant", FIELD_NAME},
    {"role", FIELD_CHOICE, .choices = role_names},
    {.more = page_fields},
};

const struct field audit_filters[] = {
    {"tenant", FIELD_NAME},
    {"object", FIELD_NAME},
    {"key_id", FIELD_ID, .prefix = "key"},
    {.more = page_fields},
};

static const char *const themes[] = {"system", "light", "dark", NULL};

/* The portal links to it, so it must not be a script's address. */
static bool check_return_url(struct span text, struct error *err)
{
    struct url url;

    if (!url_parse(&url, text, err))
        return false;
    url_free(&url);
    return true;
}

const struct field portal_fields[] = {
    {"ttl", FIELD_DURATION, .min = MILLISECOND, .max = 365 * DAY},
    {"read_only", FIELD_BOOLEAN},
    {"name", FIELD_KEY},
    {"theme", FIELD_CHOICE, .choices = themes},
    {"show_payloads", FIELD_BOOLEAN},
    {"return_url", FIELD_TEXT, .max = URL_MAX_SIZE, .check = check_return_url},
    {0},
};

bool keys_check(const struct op_call *call UNUSED, const json_t *fields, struct error *err)
{
    const char *role = parsed_text(fields, "role");
    bool pulls = strcmp(role, role_names[ROLE_PULL]) == 0;

    if (pulls == json_is_integer(json_object_get(fields, "endpoint_id")))
        return true;
    if (pulls)
        error_set_code(err, ERROR_INVALID, "missing_field", "is required for the role \"pull\"");
    else
        error_set(err, ERROR_INVALID, "is only for the role \"pull\"");
    return error_in_field(err, "endpoint_id");
}

void keys_make(json_t *args)
{
    char *key = key_new();
    char *hash = key_hash_in_hex(key);

    json_object_set_new(args, "key", json_string(key));
    json_object_set_new(args, "hash", json_string(hash));
    free(hash);
    mem_free_secret(key);
}

static void add_link(struct buf *json, const struct op_call *call, const char *token)
{
    const char *public_url = call->services->config->public_url;
    char *link =
        mem_printf("%s/#token=%s", public_url ? public_url : call->services->own_url, token);

    buf_printf(json, ",\"token\":\"%s\",\"url\":", token);
    text_add_json(json, span_of(link));
    mem_free_secret(link);
}

static void finish_with_key(struct op_call *call, const struct db_result *result)
{
    struct db_rows row;
    struct op_result shown = {.holds_secret = true};

    if (!op_find_row(&row, call, result))
        return;
    db_row_to_open_json(&shown.body, &row);
    if (strcmp(db_named_text(&row, "role"), role_names[ROLE_PORTAL]) == 0)
        add_link(&shown.body, call, op_text(call, "key"));
    else
        buf_printf(&shown.body, ",\"key\":\"%s\"", op_text(call, "key"));
    buf_add_char(&shown.body, '}');
    op_finish(call, &shown);
}

void keys_create(struct op_call *call)
{
    keys_make(call->values);
    op_query(call, call->op->sql, finish_with_key);
}

static void forget_keys(struct op_call *call, const struct db_result *result)
{
    struct db_rows row;

    if (!op_find_row(&row, call, result))
        return;
    callers_forget(call->services->callers,
                   json_integer_value(json_object_get(call->values, "key_id")), NULL);
    op_do_nothing(call);
}

void keys_revoke(struct op_call *call)
{
    op_query(call, call->op->sql, forget_keys);
}

void keys_whoami(struct op_call *call)
{
    const struct key_holder *holder = &call->caller;
    bool expires = holder->expires_at != NEVER;
    struct timestamp_text end = timestamp_format(expires ? holder->expires_at : 0);
    json_t *who = mem_check(json_pack("{ss ss? sb ss? ss}", "role", role_names[holder->role],
                                      "tenant", holder->tenant[0] ? holder->tenant : NULL,
                                      "read_only", holder->read_only, "expires_at",
                                      expires ? end.text : NULL, "name", holder->name));
    struct op_result shown = {0};

    parsed_write(&shown.body, who);
    op_finish(call, &shown);
    json_decref(who);
}
