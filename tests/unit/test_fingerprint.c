#include "policy/fingerprint.h"

#include <openssl/sha.h>

#include "assert_error.h"
#include "base/encoding.h"
#include "base/pointer.h"
#include "json_samples.h"

static struct fingerprint of(const char *data, const char *key_fields)
{
    json_t *fields = key_fields ? json_loads(key_fields, 0, NULL) : NULL;
    struct span value;
    struct error err;

    assert_true(!key_fields || fields);
    assert_true(scan_document(&value, span_of(data), 0, &err));

    struct fingerprint fingerprint = fingerprint_of(span_of("order.paid"), value, fields);
    json_decref(fields);
    return fingerprint;
}

/* `canonical` is what should follow the type. */
static void assert_hashed_as(const char *data, const char *key_fields, const char *canonical)
{
    char digest[SHA256_DIGEST_LENGTH];
    struct buf text = {0};

    buf_printf(&text, "[\"order.paid\",%s]", canonical);
    SHA256((const uint8_t *)text.data, text.size, (uint8_t *)digest);
    buf_truncate(&text, 0);
    hex_encode(&text, (struct span){digest, sizeof digest});
    if (strcmp(of(data, key_fields).text, text.data) != 0)
        fail_msg("%.200s is not hashed as %.200s", data, canonical);
    buf_free(&text);
}

/* Made with Python: json.dumps(sort_keys=True, separators=(",", ":"), ensure_ascii=False). */
TEST(another_language_can_compute_it)
{
    assert_string_equal(of("{\"z\": [1, null, {}], \"\\u00E9\": "
                           "\"\\u0000\\u000a\\\"\\\\\\/\\u001F\\ud83d\\ude00\", \"a\": true}",
                           NULL)
                            .text,
                        "9395c5d6eef4306afcc48ca4d7209e1e7328d469071b6ae7d7844bc51e18a9ff");
}

TEST(numbers_and_repeated_keys_count_as_written)
{
    assert_hashed_as("[1.0, 1.00, 1E0, -0]", NULL, "[1.0,1.00,1E0,-0]");
    assert_hashed_as("{\"b\":2, \"a\":0, \"\\u0062\":1}", NULL, "{\"a\":0,\"b\":2,\"b\":1}");
}

TEST(nul_and_lone_surrogates_count)
{
    assert_hashed_as("{\"a\\u0000\":1,\"a\":\"\\uD800\"}", NULL,
                     "{\"a\":\"\xed\xa0\x80\",\"a\\u0000\":1}");
}

TEST(only_key_fields_count_in_whatever_order)
{
    assert_hashed_as("{\"x\":[5], \"a\":{\"k\":1, \"j\":2}, \"b\":[[0], {\"c\":3}]}",
                     "[\"/b/1/c\", \"/a\"]", "[\"/a\",{\"j\":2,\"k\":1}],[\"/b/1/c\",3]");
    assert_hashed_as("{\"a/b\":{\"~1\":{\"\":{\"0\":7}}}}", "[\"/a~1b/~01//0\"]",
                     "[\"/a~1b/~01//0\",7]");
    assert_hashed_as("7", "[\"\"]", "[\"\",7]");
    assert_hashed_as("7", "[]", "7");
}

TEST(a_key_field_may_be_missing_null_or_repeated)
{
    assert_hashed_as("{}", "[\"/a\"]", "[\"/a\"]");
    assert_hashed_as("{\"a\":null}", "[\"/a\"]", "[\"/a\",null]");
    assert_hashed_as("{\"a\":2,\"a\":1}", "[\"/a\"]", "[\"/a\",2,1]");
    assert_hashed_as("[1,2]", "[\"/-\",\"/0/a\",\"/01\",\"/18446744073709551617\"]",
                     "[\"/-\"],[\"/0/a\"],[\"/01\"],[\"/18446744073709551617\"]");
}

TEST(a_deep_and_large_payload_is_sorted_at_every_level)
{
    struct buf data = {0};
    struct buf canonical = {0};

    sample_repeat(&data, "{\"b\":", SCAN_MAX_DEPTH - 2);
    sample_repeat(&canonical, "{\"a\":0,\"b\":", SCAN_MAX_DEPTH - 2);
    buf_add_char(&data, '[');
    buf_add_char(&canonical, '[');
    sample_repeat(&data, "{\"y\":1,\"x\":2},", 20000);
    sample_repeat(&canonical, "{\"x\":2,\"y\":1},", 20000);
    buf_add_text(&data, "0]");
    buf_add_text(&canonical, "0]");
    sample_repeat(&data, ",\"a\":0}", SCAN_MAX_DEPTH - 2);
    sample_repeat(&canonical, "}", SCAN_MAX_DEPTH - 2);
    assert_hashed_as(data.data, NULL, canonical.data);
    buf_free(&data);
    buf_free(&canonical);
}

TEST(order_spacing_and_escapes_never_count)
{
    uint64_t seed = 1;

    for (int i = 0; i < 3000; i++) {
        struct buf text = {0};

        sample_json(&text, &seed, 4);

        json_t *value = json_loads(text.data, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, NULL);
        char *plain = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
        char *other = json_dumps(value, JSON_ENCODE_ANY | JSON_SORT_KEYS | JSON_ENSURE_ASCII |
                                            JSON_ESCAPE_SLASH | JSON_INDENT(2));
        assert_string_equal(of(plain, NULL).text, of(other, NULL).text);
        assert_string_equal(of(plain, "[\"/\",\"/1\"]").text, of(other, "[\"/1\",\"/\"]").text);
        free(plain);
        free(other);
        json_decref(value);
        buf_free(&text);
    }
}

TEST(pointers_are_checked)
{
    struct error err;

    assert_true(pointer_check(span_of(""), &err));
    assert_true(pointer_check(span_of("/a~0/~1/"), &err));
    assert_false(pointer_check(span_of("order.id"), &err));
    assert_error(&err, ERROR_INVALID, "/order/id");
    assert_false(pointer_check(span_of("/a~"), &err));
    assert_false(pointer_check(span_of("/~2"), &err));
    assert_error(&err, ERROR_INVALID, "~0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_language_can_compute_it),
        cmocka_unit_test(numbers_and_repeated_keys_count_as_written),
        cmocka_unit_test(nul_and_lone_surrogates_count),
        cmocka_unit_test(only_key_fields_count_in_whatever_order),
        cmocka_unit_test(a_key_field_may_be_missing_null_or_repeated),
        cmocka_unit_test(a_deep_and_large_payload_is_sorted_at_every_level),
        cmocka_unit_test(order_spacing_and_escapes_never_count),
        cmocka_unit_test(pointers_are_checked),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
