#include "policy/vault.h"

#include "assert_error.h"
#include "base/mem.h"

#define OLD_KEY "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="
#define NEW_KEY "ICEiIyQlJicoKSorLC0uLzAxMjM0NTY3ODk6Ozw9Pj8="

/* "hunter2" for acme under OLD_KEY, made with Python's cryptography package. */
#define STORED "aes256gcm:b233bad5:AAAAAAAAAAAAAAAAZsnbqtBescZuL0nYjGCJAzf1xP0Xsek="

static struct vault vault_with(const char *first, const char *second)
{
    struct vault vault = {0};
    struct error err;

    assert_true(vault_add_key(&vault, span_of(first), &err));
    assert_true(!second || vault_add_key(&vault, span_of(second), &err));
    return vault;
}

static void assert_opens(struct vault vault, const char *sealed, const char *expected)
{
    struct error err;
    char *value = vault_open(&vault, "acme", sealed, &err);

    assert_non_null(value);
    assert_string_equal(value, expected);
    mem_free_secret(value);
}

static void assert_shut(struct vault vault, const char *tenant, const char *sealed, const char *why)
{
    struct error err;

    assert_null(vault_open(&vault, tenant, sealed, &err));
    assert_error(&err, ERROR_INTERNAL, why);
}

TEST(a_stored_value_opens_with_its_key_in_any_position)
{
    assert_opens(vault_with(OLD_KEY "\n", NULL), STORED, "hunter2");
    assert_opens(vault_with(NEW_KEY, OLD_KEY), STORED, "hunter2");
}

TEST(a_key_in_hex_is_the_same_key)
{
    const char *hex = "000102030405060708090a0b0c0d0e0f101112131415161718191A1B1C1D1E1F\n";

    assert_opens(vault_with(hex, NULL), STORED, "hunter2");
}

TEST(a_value_sealed_without_a_key_opens_after_one_is_set)
{
    char *sealed = vault_seal(&(struct vault){0}, "acme", STORED);

    assert_string_equal(sealed, "plain:" STORED);
    assert_opens(vault_with(NEW_KEY, NULL), sealed, STORED);
    free(sealed);
}

TEST(the_first_key_seals_with_a_fresh_nonce)
{
    static const char *const values[] = {"", "x", "a value longer than one block of AES"};
    struct vault vault = vault_with(NEW_KEY, OLD_KEY);

    for (size_t i = 0; i < COUNT_OF(values); i++) {
        char *sealed = vault_seal(&vault, "acme", values[i]);
        char *again = vault_seal(&vault, "acme", values[i]);

        assert_string_not_equal(sealed, again);
        assert_opens(vault_with(NEW_KEY, NULL), sealed, values[i]);
        free(sealed);
        free(again);
    }
}

TEST(a_missing_key_is_named)
{
    assert_shut((struct vault){0}, "acme", STORED, "b233bad5, which is not in encryption_key");
    assert_shut(vault_with(NEW_KEY, NULL), "acme", STORED, "b233bad5");
}

TEST(another_tenant_cannot_open_it)
{
    assert_shut(vault_with(OLD_KEY, NULL), "acme2", STORED, "another tenant");
}

TEST(any_change_or_cut_is_noticed)
{
    for (size_t i = 0; i < strlen(STORED) - 1; i++) {
        char changed[] = STORED;
        char *cut = mem_copy(STORED, i);

        changed[i] = changed[i] == 'Q' ? 'g' : 'Q';
        assert_shut(vault_with(OLD_KEY, NULL), "acme", changed, "a stored secret");
        assert_shut(vault_with(OLD_KEY, NULL), "acme", cut, "a stored secret");
        free(cut);
    }
}

TEST(bad_keys_are_refused_unquoted)
{
    struct vault vault = {0};
    struct error err;

    assert_false(vault_add_key(&vault, span_of("hunter2!"), &err));
    assert_error(&err, ERROR_INVALID, "not base64");
    assert_null(strstr(err.detail, "hunter2"));
    assert_false(vault_add_key(&vault, span_of("hunter22"), &err));
    assert_error(&err, ERROR_INVALID, "6 bytes");
    assert_null(strstr(err.detail, "hunter2"));
    for (int i = 0; i < VAULT_MAX_KEYS; i++)
        assert_true(vault_add_key(&vault, span_of(OLD_KEY), &err));
    assert_false(vault_add_key(&vault, span_of(NEW_KEY), &err));
    assert_error(&err, ERROR_INVALID, "at most");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stored_value_opens_with_its_key_in_any_position),
        cmocka_unit_test(a_key_in_hex_is_the_same_key),
        cmocka_unit_test(a_value_sealed_without_a_key_opens_after_one_is_set),
        cmocka_unit_test(the_first_key_seals_with_a_fresh_nonce),
        cmocka_unit_test(a_missing_key_is_named),
        cmocka_unit_test(another_tenant_cannot_open_it),
        cmocka_unit_test(any_change_or_cut_is_noticed),
        cmocka_unit_test(bad_keys_are_refused_unquoted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
