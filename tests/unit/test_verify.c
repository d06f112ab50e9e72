#include "hookd/verify.h"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <stdlib.h>

#include "base/buf.h"
#include "signature_vectors.h"
#include "unit.h"

static struct hookd_verifier *verifier_with(const char *secret)
{
    struct hookd_verifier *verifier = hookd_verifier_new();

    assert_int_equal(hookd_verifier_add_secret(verifier, secret), HOOKD_OK);
    return verifier;
}

static enum hookd_result check(const struct hookd_verifier *verifier, const char *signature,
                               int64_t now)
{
    return hookd_verify(verifier, ID, TIMESTAMP, signature, BODY, strlen(BODY), now);
}

TEST(one_matching_entry_is_enough)
{
    static const struct {
        const char *secret, *signature;
        enum hookd_result result;
    } cases[] = {
        {NEW_SECRET, NEW_V1, HOOKD_OK},
        {" " OLD_SECRET "\r\n", " v2,future " NEW_V1 "  " OLD_V1 " ", HOOKD_OK},
        {OLD_PUBLIC, NEW_V1 " " NEW_V1A " " OLD_V1A, HOOKD_OK},
        {NEW_SECRET, OLD_V1, HOOKD_ERROR_MISMATCH},
        {NEW_PUBLIC, OLD_V1A, HOOKD_ERROR_MISMATCH},
        {NEW_PUBLIC, NEW_V1, HOOKD_ERROR_SIGNATURE_FORMAT},
        {NEW_SECRET, NEW_V1A, HOOKD_ERROR_SIGNATURE_FORMAT},
        {NEW_SECRET, "v1,", HOOKD_ERROR_SIGNATURE_FORMAT},
        {NEW_SECRET, "v1,31hVwv+w", HOOKD_ERROR_SIGNATURE_FORMAT},
        {NEW_SECRET, NEW_V1 "x", HOOKD_ERROR_SIGNATURE_FORMAT},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct hookd_verifier *verifier = verifier_with(cases[i].secret);

        assert_int_equal(check(verifier, cases[i].signature, SENT_AT), cases[i].result);
        assert_int_equal(ERR_peek_error(), 0);
        hookd_verifier_free(verifier);
    }
}

TEST(any_of_several_secrets_may_match)
{
    struct hookd_verifier *verifier = verifier_with(NEW_SECRET);

    assert_int_equal(hookd_verifier_add_secret(verifier, NEW_PUBLIC), HOOKD_OK);
    assert_int_equal(hookd_verifier_add_raw_secret(verifier, NEW_RAW, strlen(NEW_RAW)), HOOKD_OK);
    assert_int_equal(check(verifier, NEW_V1, SENT_AT), HOOKD_OK);
    assert_int_equal(check(verifier, NEW_V1A, SENT_AT), HOOKD_OK);
    assert_int_equal(check(verifier, NEW_RAW_V1, SENT_AT), HOOKD_OK);
    assert_int_equal(check(verifier, OLD_V1A, SENT_AT), HOOKD_ERROR_MISMATCH);
    assert_int_equal(hookd_verify(verifier, ID, TIMESTAMP, NEW_V1_OF_NO_BODY, NULL, 0, SENT_AT),
                     HOOKD_OK);
    hookd_verifier_free(verifier);
}

TEST(every_part_of_the_request_is_checked)
{
    static const struct {
        const char *id, *timestamp, *signature, *body;
        enum hookd_result result;
    } cases[] = {
        {"evt_2", TIMESTAMP, NEW_V1 " " NEW_V1A, BODY, HOOKD_ERROR_MISMATCH},
        {ID, "1767323046", NEW_V1 " " NEW_V1A, BODY, HOOKD_ERROR_MISMATCH},
        {ID, TIMESTAMP, NEW_V1 " " NEW_V1A, BODY "\n", HOOKD_ERROR_MISMATCH},
        {NULL, TIMESTAMP, NEW_V1, BODY, HOOKD_ERROR_NO_ID},
        {ID, "", NEW_V1, BODY, HOOKD_ERROR_NO_TIMESTAMP},
        {ID, TIMESTAMP, NULL, BODY, HOOKD_ERROR_NO_SIGNATURE},
        {ID, "-1", NEW_V1, BODY, HOOKD_ERROR_TIMESTAMP_FORMAT},
        {ID, TIMESTAMP ".5", NEW_V1, BODY, HOOKD_ERROR_TIMESTAMP_FORMAT},
        {ID, TIMESTAMP TIMESTAMP, NEW_V1, BODY, HOOKD_ERROR_TIMESTAMP_FORMAT},
    };
    struct hookd_verifier *verifier = verifier_with(NEW_SECRET);

    assert_int_equal(hookd_verifier_add_secret(verifier, NEW_PUBLIC), HOOKD_OK);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(hookd_verify(verifier, cases[i].id, cases[i].timestamp, cases[i].signature,
                                      cases[i].body, strlen(cases[i].body), SENT_AT),
                         cases[i].result);
    hookd_verifier_free(verifier);
}

TEST(the_tolerance_holds_both_ways)
{
    struct hookd_verifier *verifier = verifier_with(NEW_SECRET);

    assert_int_equal(check(verifier, NEW_V1, SENT_AT + 300), HOOKD_OK);
    assert_int_equal(check(verifier, NEW_V1, SENT_AT - 300), HOOKD_OK);
    assert_int_equal(check(verifier, NEW_V1, SENT_AT + 301), HOOKD_ERROR_TOO_OLD);
    assert_int_equal(check(verifier, NEW_V1, SENT_AT - 301), HOOKD_ERROR_TOO_NEW);
    assert_int_equal(check(verifier, OLD_V1, SENT_AT + 301), HOOKD_ERROR_MISMATCH);
    assert_int_equal(hookd_verifier_set_tolerance(verifier, UINT32_MAX), HOOKD_OK);
    assert_int_equal(check(verifier, NEW_V1, 0), HOOKD_OK);
    assert_int_equal(check(verifier, NEW_V1, INT64_MAX), HOOKD_ERROR_TOO_OLD);
    assert_int_equal(check(verifier, NEW_V1, INT64_MIN), HOOKD_ERROR_TOO_NEW);
    hookd_verifier_free(verifier);
}

TEST(a_header_has_at_most_64_entries)
{
    struct hookd_verifier *verifier = verifier_with(NEW_SECRET);
    struct buf header = {0};

    for (int count = 1; count <= 65; count++) {
        buf_add_text(&header, NEW_V1 " ");
        assert_int_equal(check(verifier, header.data, SENT_AT),
                         count <= 64 ? HOOKD_OK : HOOKD_ERROR_SIGNATURE_FORMAT);
    }
    buf_free(&header);
    hookd_verifier_free(verifier);
}

TEST(without_a_usable_secret_nothing_passes)
{
    static const char *const secrets[] = {OLD_RAW,       "whsec_",    NEW_RAW,
                                          NEW_PRIVATE,   "whpk_AAAA", NEW_SECRET " " OLD_SECRET,
                                          OLD_SECRET "A"};
    struct hookd_verifier *verifier = hookd_verifier_new();

    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        assert_int_equal(hookd_verifier_add_secret(verifier, secrets[i]),
                         HOOKD_ERROR_SECRET_FORMAT);
    assert_int_equal(hookd_verifier_add_secret(verifier, NULL), HOOKD_ERROR_NO_SECRET);
    assert_int_equal(hookd_verifier_add_raw_secret(verifier, "", 0), HOOKD_ERROR_NO_SECRET);
    assert_int_equal(check(verifier, NEW_V1, SENT_AT), HOOKD_ERROR_NO_SECRET);
    hookd_verifier_free(verifier);
}

TEST(each_result_has_its_own_words)
{
    for (int a = HOOKD_OK; a <= HOOKD_ERROR_TOO_NEW + 1; a++) {
        for (int b = HOOKD_OK; b < a; b++)
            assert_string_not_equal(hookd_strerror(a), hookd_strerror(b));
    }
}

/* Counts down to the one allocation that fails. */
static long allocations_left = -1;

static void *scarce_realloc(void *old, size_t size, const char *file UNUSED, int line UNUSED)
{
    return allocations_left-- == 0 ? NULL : realloc(old, size);
}

static void *scarce_malloc(size_t size, const char *file, int line)
{
    return scarce_realloc(NULL, size, file, line);
}

static enum hookd_result set_up_and_check(const char *secret, const char *signature)
{
    struct hookd_verifier *verifier = hookd_verifier_new();
    enum hookd_result result = hookd_verifier_add_secret(verifier, secret);

    if (result == HOOKD_OK)
        result = check(verifier, signature, SENT_AT);
    hookd_verifier_free(verifier);
    return result;
}

TEST(running_out_of_memory_never_lets_a_forgery_pass)
{
    static const char *const forgeries[][2] = {{NEW_SECRET, OLD_V1}, {NEW_PUBLIC, OLD_V1A}};

    for (size_t i = 0; i < COUNT_OF(forgeries); i++) {
        bool ran_out = true;

        assert_int_equal(set_up_and_check(forgeries[i][0], forgeries[i][1]), HOOKD_ERROR_MISMATCH);
        for (long allowed = 0; ran_out; allowed++) {
            allocations_left = allowed;

            enum hookd_result result = set_up_and_check(forgeries[i][0], forgeries[i][1]);
            ran_out = allocations_left < 0;
            allocations_left = -1;
            assert_true(result == HOOKD_ERROR_INTERNAL ||
                        (allowed > 1 && result == HOOKD_ERROR_MISMATCH));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_matching_entry_is_enough),
        cmocka_unit_test(any_of_several_secrets_may_match),
        cmocka_unit_test(every_part_of_the_request_is_checked),
        cmocka_unit_test(the_tolerance_holds_both_ways),
        cmocka_unit_test(a_header_has_at_most_64_entries),
        cmocka_unit_test(without_a_usable_secret_nothing_passes),
        cmocka_unit_test(each_result_has_its_own_words),
        cmocka_unit_test(running_out_of_memory_never_lets_a_forgery_pass),
    };

    if (!CRYPTO_set_mem_functions(scarce_malloc, scarce_realloc, NULL))
        return EXIT_FAILURE;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
