#include "ops/endpoint_rules/signing.h"

#include "base/mem.h"
#include "base/parsed.h"
#include "fields/secret.h"
#include "policy/signature.h"

/* `header` may be NULL. */
static bool check_not_set(const struct endpoint_edit *edit, const char *header)
{
    if (!header || !field_find_member(edit_outcome(edit, "headers"), header))
        return true;
    return error_invalid_field(edit->err, "headers", "%s carries the signature, and cannot be set",
                               header);
}

static bool check_signature_format(const struct endpoint_edit *edit, enum signature_scheme scheme)
{
    const json_t *format = edit_outcome(edit, "signature_format");

    if (scheme == SIGNATURE_CUSTOM && !format)
        return error_invalid_field(edit->err, "signature_format",
                                   "is required for the custom signature");
    if (scheme == SIGNATURE_CUSTOM && !signature_check_format(format, edit->err))
        return error_in_field(edit->err, "signature_format");
    if (scheme != SIGNATURE_CUSTOM) {
        if (json_is_object(json_object_get(edit->changes, "signature_format")))
            return error_invalid_field(edit->err, "signature_format",
                                       "is only for the custom signature");
        json_object_set_new(edit->changes, "signature_format", json_null());
    }
    for (const char *const *name = signature_further_headers(scheme); *name; name++) {
        if (!check_not_set(edit, *name))
            return false;
    }
    return check_not_set(edit, signature_extra_header(scheme, format));
}

/* A private key must never become a shared secret, which can be read, nor the other way round. */
static bool can_keep_secret(const struct endpoint_edit *edit, enum signature_scheme scheme)
{
    const char *former = parsed_text(edit->stored, "signature");
    enum signature_scheme former_scheme;

    if (!former || !signature_find_scheme(&former_scheme, former, edit->err))
        return false;
    if (!signature_has_standard_secret(former_scheme) || signature_has_standard_secret(scheme))
        return (former_scheme == SIGNATURE_ED25519) == (scheme == SIGNATURE_ED25519);

    char *secret = edit_unseal(edit, json_object_get(edit->stored, "secret"));
    bool is_private = signature_is_private(former_scheme, secret);
    mem_free_secret(secret);
    return is_private == (scheme == SIGNATURE_ED25519);
}

/* Whether the stored secrets sign as before, so that a rotation under way can go on. */
static bool signs_alike(const struct endpoint_edit *edit, enum signature_scheme scheme)
{
    const char *former = parsed_text(edit->stored, "signature");
    enum signature_scheme former_scheme;

    return signature_find_scheme(&former_scheme, former, edit->err) &&
           (former_scheme == scheme || (signature_has_standard_secret(former_scheme) &&
                                        signature_has_standard_secret(scheme)));
}

static bool change_secret(const struct endpoint_edit *edit, enum signature_scheme scheme)
{
    const char *given = parsed_text(edit->changes, "secret");
    char *secret;

    if (given && edit->stored && strcmp(given, FIELD_MASK) == 0) {
        json_object_del(edit->changes, "secret");
        given = NULL;
    }

    bool kept = can_keep_secret(edit, scheme) && !json_object_get(edit->changes, "secret");
    if (kept && signs_alike(edit, scheme))
        return true;
    if (kept)
        secret = edit_unseal(edit, edit_outcome(edit, "secret"));
    else
        secret = given ? mem_strdup(given) : signature_new_secret(scheme);

    bool ok = secret && signature_check_secret(scheme, secret, edit->err);
    if (ok) {
        json_object_set_new(edit->changes, "secret", json_string(secret));
        json_object_set_new(edit->changes, "old_secrets", json_null());
    } else if (kept && secret) {
        error_set(
            edit->err, ERROR_INVALID,
            "the present one does not suit this signature: send another, or null for a new one");
    }
    mem_free_secret(secret);
    return ok || error_in_field(edit->err, "secret");
}

bool edit_change_signing(const struct endpoint_edit *edit)
{
    enum signature_scheme scheme;

    return signature_find_scheme(&scheme, edit_outcome_text(edit, "signature"), edit->err) &&
           check_signature_format(edit, scheme) && change_secret(edit, scheme);
}
