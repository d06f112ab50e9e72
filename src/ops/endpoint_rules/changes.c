#include "ops/endpoint_rules/changes.h"

#include "base/mem.h"
#include "fields/endpoint.h"
#include "fields/secret.h"
#include "ops/endpoint_rules/headers.h"
#include "ops/endpoint_rules/pulling.h"
#include "ops/endpoint_rules/signing.h"
#include "ops/endpoint_rules/urls.h"
#include "policy/shape/shape.h"

static bool check_unchanged(const struct endpoint_edit *edit)
{
    FIELD_EACH (field, endpoint_fields) {
        const json_t *given = json_object_get(edit->changes, field->name);
        const json_t *stored = json_object_get(edit->stored, field->name);

        if (given && stored && field->access != FIELD_WRITABLE &&
            field->access != FIELD_WRITE_ONLY && !json_equal(given, stored))
            return error_invalid_field(edit->err, field->name, "cannot be changed");
    }
    return true;
}

/* With its id, the request is a whole endpoint sent back, and its read-only fields are ignored. */
static bool check_read_only(const struct endpoint_edit *edit)
{
    FIELD_EACH (field, endpoint_fields) {
        if (field_is_read_only(field) && json_object_get(edit->changes, field->name) &&
            !json_object_get(edit->changes, "id"))
            return error_invalid_field(edit->err, field->name, "is read-only");
    }
    return true;
}

/* A field that has a default gets it when it is absent or cleared. */
static bool fill_empty(const struct endpoint_edit *edit)
{
    FIELD_EACH (field, endpoint_fields) {
        if (edit_outcome(edit, field->name))
            continue;
        if (field->required)
            return error_invalid_field(edit->err, field->name, "cannot be cleared");
        if (field->by_default)
            json_object_set_new(edit->changes, field->name, field_default_new(field));
    }
    return true;
}

/* A stored template goes with the format that took it. */
static bool change_shape(const struct endpoint_edit *edit)
{
    const char *format = edit_outcome_text(edit, "format");

    if (!shape_takes_template(format) && edit_outcome(edit, "template") &&
        !json_object_get(edit->changes, "template"))
        json_object_set_new(edit->changes, "template", json_null());

    struct shape *shape =
        shape_new(format, span_of(edit_outcome_text(edit, "template")), edit->err);
    bool ok = shape != NULL;

    shape_free(shape);
    return ok;
}

static bool seal_secrets(const struct endpoint_edit *edit)
{
    const struct sealing sealing = {&edit->config->encryption_key,
                                    edit_outcome_text(edit, "tenant")};

    FIELD_EACH (field, endpoint_fields) {
        if (!field_seal(field, json_object_get(edit->changes, field->name),
                        json_object_get(edit->stored, field->name), &sealing, edit->err))
            return false;
    }
    return true;
}

/* Sealing gives another text each time. Puts back the stored text if it holds the same secret. */
static void keep_same_secret(const struct endpoint_edit *edit, json_t *sealed, const json_t *stored)
{
    if (!json_is_string(sealed) || !json_is_string(stored) || json_equal(sealed, stored))
        return;

    char *given = edit_unseal(edit, sealed);
    char *kept = edit_unseal(edit, stored);
    if (given && kept && strcmp(given, kept) == 0)
        json_string_set(sealed, json_string_value(stored));
    mem_free_secret(given);
    mem_free_secret(kept);
}

/* New credentials bring waiting retries forward. Those that are only saved again must not, or a
 * tool that applies its configuration every few minutes would use up the retries. */
static void keep_same_credentials(const struct endpoint_edit *edit)
{
    static const struct {
        const char *column, *member;
    } places[] = {{"url_credentials", NULL}, {"oauth2", "client_secret"}, {"tls", "client_key"}};

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *member = places[i].member;
        json_t *given = json_object_get(edit->changes, places[i].column);
        json_t *stored = json_object_get(edit->stored, places[i].column);

        keep_same_secret(edit, member ? json_object_get(given, member) : given,
                         member ? json_object_get(stored, member) : stored);
    }
}

static bool apply_rules(const struct endpoint_edit *edit)
{
    if (!check_unchanged(edit) || !check_read_only(edit) || !edit_check_pulling(edit) ||
        !fill_empty(edit))
        return false;
    return edit_change_urls(edit) && edit_change_headers(edit) && edit_change_oauth2(edit) &&
           change_shape(edit) && edit_change_signing(edit) && seal_secrets(edit) &&
           (!json_object_get(edit->changes, "headers") || edit_digest_key_header(edit));
}

json_t *endpoint_changes_of(const struct config *config, const json_t *given, const json_t *stored,
                            struct error *err)
{
    struct endpoint_edit edit = {config, stored, mem_check(json_deep_copy(given)), err};

    if (apply_rules(&edit)) {
        keep_same_credentials(&edit);
        return edit.changes;
    }
    json_decref(edit.changes);
    return NULL;
}
