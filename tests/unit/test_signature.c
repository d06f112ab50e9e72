#include "policy/signature.h"

#include "assert_error.h"
#include "base/mem.h"
#include "signature_vectors.h"

#define NOW (SENT_AT * SECOND + 999999)
#define LIVE (NOW + 1)
#define OVER NOW

struct endpoint {
    enum signature_scheme scheme;
    const char *secret, *old_secret;
    usec old_until;
    const char *format;
};

/* `expected` starts at the value of webhook-signature. */
static void assert_signs(struct endpoint endpoint, const char *body, const char *expected)
{
    json_t *format = endpoint.format ? json_loads(endpoint.format, 0, NULL) : NULL;
    char *lines = mem_printf(
        "webhook-id: " ID "\nwebhook-timestamp: " TIMESTAMP "\nwebhook-signature: %s\n", expected);
    struct buf headers = {0};
    struct error err;
    struct signer *signer = signer_new(endpoint.scheme, format, &err);

    json_decref(format);
    assert_non_null(signer);
    assert_true(signer_add_secret(signer, endpoint.secret, NEVER, &err));
    if (endpoint.old_secret)
        assert_true(signer_add_secret(signer, endpoint.old_secret, endpoint.old_until, &err));
    signer_sign(signer, &headers, ID, NOW, span_of(body));
    assert_string_equal(headers.data, lines);
    signer_free(signer);
    buf_free(&headers);
    free(lines);
}

TEST(standard_signs_with_each_live_secret)
{
    struct endpoint endpoint = {SIGNATURE_STANDARD, NEW_SECRET, OLD_SECRET, LIVE, NULL};

    assert_signs(endpoint, BODY, NEW_V1 " " OLD_V1);
    endpoint.old_until = OVER;
    assert_signs(endpoint, BODY, NEW_V1);
    assert_signs(endpoint, NULL, NEW_V1_OF_NO_BODY);
}

TEST(ed25519_takes_both_layouts_of_a_private_key)
{
    char *new_key = signature_public_key(NEW_PRIVATE);
    char *old_key = signature_public_key(OLD_PRIVATE);

    assert_signs((struct endpoint){SIGNATURE_ED25519, NEW_PRIVATE, OLD_PRIVATE, LIVE, NULL}, BODY,
                 NEW_V1A " " OLD_V1A);
    assert_string_equal(new_key, NEW_PUBLIC);
    assert_string_equal(old_key, OLD_PUBLIC);
    free(new_key);
    free(old_key);
}

TEST(stripe_lists_each_live_secret)
{
    assert_signs((struct endpoint){SIGNATURE_STRIPE, NEW_RAW, OLD_RAW, LIVE, NULL}, BODY,
                 NEW_RAW_V1 " " OLD_RAW_V1 "\nStripe-Signature: t=" TIMESTAMP ",v1=" NEW_STRIPE
                            ",v1=" OLD_STRIPE);
}

TEST(github_keeps_the_old_secret_until_the_overlap_ends)
{
    struct endpoint endpoint = {SIGNATURE_GITHUB, NEW_RAW, OLD_RAW, LIVE, NULL};

    assert_signs(endpoint, BODY,
                 NEW_RAW_V1 " " OLD_RAW_V1 "\nX-Hub-Signature-256: sha256=" OLD_GITHUB);
    endpoint.old_until = OVER;
    assert_signs(endpoint, BODY, NEW_RAW_V1 "\nX-Hub-Signature-256: sha256=" NEW_GITHUB);
}

TEST(custom_follows_its_format)
{
    static const char *const cases[][2] = {
        {NULL, OLD_RAW_V1 "\nX-Webhook-Signature: " OLD_GITHUB},
        {"{\"header\": \"A\", \"signed_text\": \"v0:{timestamp}:{body}\", \"value\": "
         "\"v0={signature}\"}",
         OLD_RAW_V1 "\nA: v0=91ea0798295cdfc1d4cf2810af8796a895c331d753c28d9a4fe4ab7fd6d78c3d"},
        {"{\"header\": \"B\", \"hash\": \"SHA1\", \"encoding\": \"base64\", \"value\": null}",
         OLD_RAW_V1 "\nB: l409Sn/cWxZA/7475U02zi0g81M="},
        {"{\"header\": \"C\", \"hash\": \"sha512\", \"encoding\": \"base64\", \"signed_text\": "
         "\"{id}\\n{{body}}\", \"value\": \"{id} {} {signature}\"}",
         OLD_RAW_V1 "\nC: " ID " {} "
                    "ACLNA3S9iB7onWK981mChNSlAcDw2+eW73PZIArgXjz/"
                    "RDjBOAJN4gXvc0mh4mlwgfyMYb1TgJTt4iqhCbUoag=="},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_signs((struct endpoint){SIGNATURE_CUSTOM, OLD_RAW, NULL, 0, cases[i][0]}, BODY,
                     cases[i][1]);
}

TEST(bad_formats_name_the_cause)
{
    static const char *const cases[][2] = {
        {"[]", "must be an object"},
        {"{\"algorithm\": \"sha1\"}", "unknown key \"algorithm\""},
        {"{\"hash\": \"md5\"}", "hash: must be sha1"},
        {"{\"hash\": 256}", "hash: must be a string"},
        {"{\"encoding\": \"raw\"}", "encoding: must be hex"},
        {"{\"header\": \"Webhook-Signature\"}", "cannot be set"},
        {"{\"header\": \"Content-Type\"}", "already sent"},
        {"{\"header\": \"a\\u0000b\"}", "without \\u0000"},
        {"{\"signed_text\": \"{time}.{body}\"}", "cannot use {time}"},
        {"{\"signed_text\": \"{body}{signature}\"}", "cannot use {signature}"},
        {"{\"signed_text\": \"{body}{body}\"}", "only once"},
        {"{\"signed_text\": \"body\"}", "must use {body}"},
        {"{\"value\": \"{signature}{body}\"}", "cannot use {body}"},
        {"{\"value\": \"{signature}\\r\\nHost: x\"}", "control character"},
        {"{\"value\": \"sha256=\"}", "must use {signature}"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *format = json_loads(cases[i][0], JSON_ALLOW_NUL, NULL);
        struct error err;

        assert_false(signature_check_format(format, &err));
        assert_error(&err, ERROR_INVALID, cases[i][1]);
        assert_null(signer_new(SIGNATURE_CUSTOM, format, &err));
        json_decref(format);
    }
}

TEST(bad_secrets_name_the_cause_unquoted)
{
    static const struct {
        enum signature_scheme scheme;
        const char *secret, *cause;
    } cases[] = {
        {SIGNATURE_STANDARD, "hunter2", "whsec_"},
        {SIGNATURE_STANDARD, "whsec_hunter22", "6 bytes"},
        {SIGNATURE_STANDARD, OLD_SECRET "ab-_", "base64"},
        {SIGNATURE_ED25519, NEW_PUBLIC, "whsk_"},
        {SIGNATURE_ED25519, "whsk_hunter22", "32-byte"},
        {SIGNATURE_ED25519,
         "whsk_AAAAIyQlJicoKSorLC0uLzAxMjM0NTY3ODk6Ozw9Pj8prLrhQbzK8LIuGpTTTQvHNh5SbQv+"
         "EsiXlLyTIpZt1w==",
         "second half"},
        {SIGNATURE_GITHUB, "", "1 to 1024"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;

        assert_false(signature_check_secret(cases[i].scheme, cases[i].secret, &err));
        assert_error(&err, ERROR_INVALID, cases[i].cause);
        assert_null(strstr(err.detail, "hunter2"));
    }
}

TEST(new_secrets_are_valid_and_differ)
{
    for (enum signature_scheme scheme = 0; signature_scheme_names[scheme]; scheme++) {
        char *secret = signature_new_secret(scheme);
        char *another = signature_new_secret(scheme);
        struct error err;

        assert_true(signature_check_secret(scheme, secret, &err));
        assert_string_not_equal(secret, another);
        mem_free_secret(secret);
        mem_free_secret(another);
    }
}

TEST(the_extra_header_is_known_beforehand)
{
    json_t *format = json_pack("{ss}", "header", "X-Mine");

    assert_null(signature_extra_header(SIGNATURE_STANDARD, format));
    assert_null(signature_extra_header(SIGNATURE_ED25519, NULL));
    assert_string_equal(signature_extra_header(SIGNATURE_STRIPE, format), "Stripe-Signature");
    assert_string_equal(signature_extra_header(SIGNATURE_CUSTOM, format), "X-Mine");
    json_decref(format);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(standard_signs_with_each_live_secret),
        cmocka_unit_test(ed25519_takes_both_layouts_of_a_private_key),
        cmocka_unit_test(stripe_lists_each_live_secret),
        cmocka_unit_test(github_keeps_the_old_secret_until_the_overlap_ends),
        cmocka_unit_test(custom_follows_its_format),
        cmocka_unit_test(bad_formats_name_the_cause),
        cmocka_unit_test(bad_secrets_name_the_cause_unquoted),
        cmocka_unit_test(new_secrets_are_valid_and_differ),
        cmocka_unit_test(the_extra_header_is_known_beforehand),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
