#include "api/keys.h"

#include "api/call.h"
#include "api/page.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "db/json.h"
#include "store/keyring.h"

static const char *const key_roles[] = {"admin", "publish", "read", NULL};

const struct field key_fields[] = {
    {"name", FIELD_KEY, .required = true},
    {"role", FIELD_CHOICE, .required = true, .choices = key_roles},
    {"tenant", FIELD_NAME},
    {0},
};

const struct field key_filters[] = {
    {"tenant", FIELD_NAME},
    {"role", FIELD_CHOICE, .choices = role_names},
    {.more = page_fields},
};

const struct field portal_fields[] = {
    {"ttl", FIELD_DURATION, .min = MILLISECOND, .max = 365 * DAY},
    {"read_only", FIELD_BOOLEAN},
    {"name", FIELD_KEY},
    {0},
};

void keys_make(json_t *args)
{
    char *key = key_new();
    char *hash = key_hash_in_hex(key);

    json_object_set_new(args, "key", json_string(key));
    json_object_set_new(args, "hash", json_string(hash));
    free(hash);
    mem_free_secret(key);
}

static void add_link(struct buf *json, const struct call *call, const char *token)
{
    const char *public_url = call->api->config->public_url;
    char *link = mem_printf("%s/#token=%s", public_url ? public_url : api_url(call->api), token);

    buf_printf(json, ",\"token\":\"%s\",\"url\":", token);
    text_add_json(json, span_of(link));
    mem_free_secret(link);
}

static void reply_key(struct call *call, const struct db_result *result)
{
    struct db_rows row;
    struct buf json = {0};

    if (!call_find_row(&row, call, result))
        return;
    db_row_to_open_json(&json, &row);
    if (strcmp(db_named_text(&row, "role"), role_names[ROLE_PORTAL]) == 0)
        add_link(&json, call, call_text(call, "key"));
    else
        buf_printf(&json, ",\"key\":\"%s\"", call_text(call, "key"));
    buf_add_char(&json, '}');
    http_add_header(call->request, "cache-control", "no-store");
    call_reply(call, 0, &json);
}

void keys_create(struct call *call)
{
    keys_make(call->args);
    call_run(call, call->route->sql, reply_key);
}

static void reply_revoked(struct call *call, const struct db_result *result)
{
    struct db_rows row;

    if (!call_find_row(&row, call, result))
        return;
    keyring_forget(call->api->keyring);
    scrapes_forget_keys(&call->api->scrapes);
    http_respond(call->request, 204, NULL, NULL);
}

void keys_revoke(struct call *call)
{
    call_run(call, call->route->sql, reply_revoked);
}

void keys_whoami(struct call *call)
{
    const struct key_holder *holder = &call->principal.holder;
    bool expires = holder->expires_at != NEVER;
    struct timestamp_text end = timestamp_format(expires ? holder->expires_at : 0);
    json_t *who = mem_check(json_pack("{ss ss? sb ss? ss}", "role", role_names[holder->role],
                                      "tenant", holder->tenant[0] ? holder->tenant : NULL,
                                      "read_only", holder->read_only, "expires_at",
                                      expires ? end.text : NULL, "name", holder->name));
    char *text = mem_check(json_dumps(who, JSON_COMPACT));
    struct buf json = {0};

    buf_add_text(&json, text);
    call_reply(call, 0, &json);
    free(text);
    json_decref(who);
}
