#include "ops/endpoint_headers.h"

#include <strings.h>

#include "base/mem.h"
#include "base/parsed.h"
#include "db/json.h"
#include "fields/secret.h"
#include "ops/call.h"

static const char *const credential_headers[] = {"authorization",      "x-api-key",
                                                 "x-auth-token",       "www-authenticate",
                                                 "proxy-authenticate", "proxy-authorization"};

static bool may_see(const struct op_call *call, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(credential_headers); i++) {
        if (strcasecmp(name, credential_headers[i]) == 0)
            return false;
    }
    return access_holder_has(&call->caller, PERMIT_ADMIN);
}

static bool sort_headers(json_t *shown, const struct op_call *call, const char *tenant,
                         json_t *stored, struct error *err)
{
    const char *name;
    json_t *sealed;

    json_object_foreach (stored, name, sealed) {
        if (!may_see(call, name)) {
            json_array_append_new(json_object_get(shown, "masked"), json_string(name));
            continue;
        }

        char *value = vault_open(&call->services->config->encryption_key, tenant,
                                 json_string_value(sealed), err);
        if (!value)
            return false;
        json_object_set_new(json_object_get(shown, "headers"), name, json_string(value));
        mem_free_secret(value);
    }
    return true;
}

static void finish_with_headers(struct op_call *call, const struct db_result *result)
{
    struct db_rows row;
    struct error err;

    if (!op_find_row(&row, call, result))
        return;

    const char *tenant = db_read_text(&row);
    json_t *stored = db_read_value(&row);
    json_t *shown = mem_check(json_pack("{s{} s[]}", "headers", "masked"));
    if (sort_headers(shown, call, tenant, stored, &err)) {
        struct op_result answer = {.holds_secret = true};

        parsed_write(&answer.body, shown);
        op_finish(call, &answer);
    } else {
        op_fail(call, &err);
    }
    json_decref(shown);
    json_decref(stored);
}

void endpoint_headers_get(struct op_call *call)
{
    op_query(call, call->op->sql, finish_with_headers);
}

void endpoint_headers_keep_others(struct op_call *call, const json_t *stored)
{
    const char *name;
    json_t *sealed;

    if (!json_object_get(call->values, "named_headers"))
        json_object_set(call->values, "named_headers", json_object_get(call->values, "headers"));

    json_t *named = json_object_get(call->values, "named_headers");
    json_t *headers = mem_check(json_object());
    json_object_foreach (json_object_get(stored, "headers"), name, sealed) {
        if (!field_find_member(named, name))
            json_object_set_new(headers, name, json_string(FIELD_MASK));
    }
    json_object_update(headers, named);
    json_object_set_new(call->values, "headers", headers);
}
