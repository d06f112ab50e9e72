#include "ops/endpoints.h"

#include "base/mem.h"
#include "base/text.h"
#include "db/json.h"
#include "fields/endpoint.h"
#include "ops/call.h"
#include "ops/ceilings.h"
#include "ops/endpoint_headers.h"
#include "ops/endpoint_rules/changes.h"
#include "ops/endpoint_tls.h"
#include "ops/page.h"
#include "ops/portal.h"
#include "ops/rest.h"
#include "policy/signature.h"
#include "sql/embedded.h"
#include "store/endpoint_sql.h"

/* Of requests that change one endpoint together, at least one wins each round. */
enum {
    MAX_UPDATE_TRIES = 100
};

static const char *const health_filters[] = {"healthy", "failing", "breaker_open", "unhealthy",
                                             NULL};

static const char *const orders[] = {"newest", "lag", NULL};

const struct field endpoint_filters[] = {
    {"tenant", FIELD_NAME},
    {"status", FIELD_CHOICE, .choices = endpoint_statuses},
    {"health", FIELD_CHOICE, .choices = health_filters},
    {"external_id", FIELD_KEY},
    {"order", FIELD_CHOICE, .choices = orders},
    {.more = page_fields},
};

const struct field endpoint_rotate_fields[] = {
    {"overlap", FIELD_DURATION, .max = 365 * DAY},
    {"secret", FIELD_TEXT, .max = SIGNATURE_MAX_SECRET_SIZE},
    {0},
};

const struct field endpoint_test_fields[] = {
    {"type", FIELD_NAME},
    {"data", FIELD_JSON, .null_is_value = true},
    {0},
};

/* Appends what a receiver needs in order to verify. A private key never leaves. */
static bool add_secret(struct buf *json, const struct op_call *call, const char *tenant,
                       const char *signature, const char *sealed, struct error *err)
{
    enum signature_scheme scheme;

    if (!signature_find_scheme(&scheme, signature, err))
        return false;

    char *secret = vault_open(&call->services->config->encryption_key, tenant, sealed, err);
    if (!secret)
        return false;

    bool asymmetric = signature_is_private(scheme, secret);
    char *public_key = asymmetric ? signature_public_key(secret) : NULL;
    buf_add_text(json, asymmetric ? "\"public_key\":" : "\"secret\":");
    text_add_json(json, span_of(asymmetric ? public_key : secret));
    free(public_key);
    mem_free_secret(secret);
    return true;
}

/* Ends the open JSON object in `shown` with the secret of the endpoint in `row`, and gives it. */
static void finish_with_secret(struct op_call *call, struct op_result *shown, struct db_rows *row)
{
    struct error err;

    if (add_secret(&shown->body, call, db_named_text(row, "tenant"),
                   db_named_text(row, "signature"), db_named_text(row, "_secret"), &err)) {
        buf_add_char(&shown->body, '}');
        shown->holds_secret = true;
        op_finish(call, shown);
    } else {
        op_fail(call, &err);
        buf_free(&shown->body);
    }
}

static void on_created(struct op_call *call, const struct db_result *result)
{
    struct db_rows row;
    struct op_result shown = {0};

    if (!op_find_row(&row, call, result))
        return;
    db_row_to_open_json(&shown.body, &row);
    buf_add_char(&shown.body, ',');
    shown.existed = db_seek(&row, "_created") && !db_read_bool(&row);
    finish_with_secret(call, &shown, &row);
}

/* Sets the argument "changes", or fails the call. `stored` is NULL for a new endpoint. Every write
 * of an endpoint's fields passes here, and so meets the tenant's limits and a portal link's rules.
 */
static bool work_out_changes(struct op_call *call, const json_t *stored, const json_t *limits)
{
    const struct config *config = call->services->config;
    const struct portal_request request = {config, call->values, stored};
    struct error err;
    json_t *changes = endpoint_changes_of(config, call->values, stored, &err);
    bool ok =
        changes &&
        ceilings_apply(&(struct ceiling_request){config, &call->caller, limits, stored, changes},
                       &err) &&
        (call->caller.role != ROLE_PORTAL || portal_check(&request, changes, &err));

    if (ok)
        json_object_set_new(call->values, "changes", endpoint_sql_changes(changes));
    else
        op_fail(call, &err);
    json_decref(changes);
    return ok;
}

/* What a write needs besides its arguments. */
struct endpoint_write {
    json_t *stored, *limits; /* either may be NULL */
    op_handler *store;
};

static void finish_write(struct op_call *call, const struct error *failure)
{
    struct endpoint_write write = *(struct endpoint_write *)call->state;

    free(call->state);
    call->state = NULL;
    if (failure)
        op_fail(call, failure);
    else if (work_out_changes(call, write.stored, write.limits))
        write.store(call);
    json_decref(write.stored);
    json_decref(write.limits);
}

/* Takes the two values. */
static void start_write(struct op_call *call, struct endpoint_write write)
{
    const json_t *tenant = json_object_get(write.stored ? write.stored : call->values, "tenant");

    call->state = mem_copy(&write, sizeof write);
    if (json_is_object(json_object_get(call->values, "tls")))
        endpoint_tls_check_apart(call, json_string_value(tenant),
                                 json_object_get(write.stored, "tls"), finish_write);
    else
        finish_write(call, NULL);
}

static void store_new(struct op_call *call)
{
    op_query(call, call->op->sql, on_created);
}

static void create_within_limits(struct op_call *call, const struct db_result *result)
{
    struct db_rows row;

    if (op_find_row(&row, call, result))
        start_write(call, (struct endpoint_write){NULL, db_read_value(&row), store_new});
}

void endpoints_create(struct op_call *call)
{
    if (call->caller.tenant[0])
        op_query(call, &sql_limits_get_as_object, create_within_limits);
    else
        start_write(call, (struct endpoint_write){.store = store_new});
}

static void on_updated(struct op_call *call, const struct db_result *result)
{
    if (db_committed(result))
        rest_begin(call, result);
    else if (strcmp(result->error.code, "changed_meanwhile") == 0 &&
             ++call->tries < MAX_UPDATE_TRIES)
        endpoints_update(call);
    else
        op_fail(call, &result->error);
}

static size_t count_given(const struct op_call *call)
{
    size_t count = 0;

    FIELD_EACH (field, endpoint_fields)
        count += !field_is_read_only(field) && json_object_get(call->values, field->name);
    return count;
}

static void store_changes(struct op_call *call)
{
    op_try_query(call, call->op->sql, on_updated);
}

static void update_stored(struct op_call *call, const struct db_result *result)
{
    struct db_rows row;

    if (!op_find_row(&row, call, result))
        return;
    json_object_del(call->values, "changes");
    json_object_set_new(call->values, "one_field", json_boolean(count_given(call) == 1));
    json_object_set_new(call->values, "version", db_read_value(&row));

    json_t *stored = endpoint_sql_read(&row, COLUMNS_WRITTEN);
    json_object_set(stored, "id", json_object_get(call->values, "endpoint_id"));
    if (op_text(call, "keep_other_headers"))
        endpoint_headers_keep_others(call, stored);
    start_write(call, (struct endpoint_write){stored, db_read_value(&row), store_changes});
}

void endpoints_update(struct op_call *call)
{
    op_query(call, &sql_endpoints_get_stored, update_stored);
}

static void on_secret(struct op_call *call, const struct db_result *result)
{
    struct db_rows row;
    struct op_result shown = {0};

    if (!op_find_row(&row, call, result))
        return;
    buf_add_char(&shown.body, '{');
    finish_with_secret(call, &shown, &row);
}

void endpoints_get_secret(struct op_call *call)
{
    op_query(call, call->op->sql, on_secret);
}

/* A receiver that holds a public key cannot verify by a shared secret. */
static char *new_secret_like(const struct vault *vault, const char *tenant,
                             enum signature_scheme scheme, const char *sealed)
{
    char *present = vault_open(vault, tenant, sealed, &(struct error){0});
    bool is_private = signature_is_private(scheme, present);

    mem_free_secret(present);
    return signature_new_secret(is_private ? SIGNATURE_ED25519 : scheme);
}

/* Sets the arguments of the rotation, for the endpoint in `row`. */
static bool seal_next_secret(struct op_call *call, struct db_rows *row, struct error *err)
{
    const struct vault *vault = &call->services->config->encryption_key;
    const char *tenant = db_named_text(row, "tenant");
    const char *signature = db_named_text(row, "signature");
    const char *given = op_text(call, "secret");
    enum signature_scheme scheme;

    if (!signature_find_scheme(&scheme, signature, err))
        return false;
    if (given && !signature_check_secret(scheme, given, err))
        return error_in_field(err, "secret");

    char *secret = given ? mem_strdup(given)
                         : new_secret_like(vault, tenant, scheme, db_named_text(row, "_secret"));
    char *sealed = vault_seal(vault, tenant, secret);
    json_object_set_new(call->values, "sealed", json_string(sealed));
    json_object_set_new(call->values, "signature", json_string(signature));
    mem_free_secret(sealed);
    mem_free_secret(secret);
    return true;
}

static void rotate_stored(struct op_call *call, const struct db_result *result)
{
    struct db_rows row;
    struct error err;

    if (!op_find_row(&row, call, result))
        return;
    if (seal_next_secret(call, &row, &err))
        op_query(call, call->op->sql, on_secret);
    else
        op_fail(call, &err);
}

void endpoints_rotate_secret(struct op_call *call)
{
    op_query(call, &sql_endpoints_get_secret, rotate_stored);
}
