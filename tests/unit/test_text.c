#include "base/text.h"

#include <jansson.h>

#include "unit.h"

/* The bytes at which UTF-8's and JSON's rules change. */
static struct span random_edges(char bytes[static 6], uint64_t *seed)
{
    static const char edges[] =
        "\0\n\x1f \"\\\x7f\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5";
    size_t size = seeded_below(seed, 7);

    for (size_t i = 0; i < size; i++)
        bytes[i] = edges[seeded_below(seed, sizeof edges - 1)];
    return (struct span){bytes, size};
}

TEST(jansson_agrees_on_what_is_utf8)
{
    uint64_t seed = 1;
    char bytes[6];

    for (int i = 0; i < 200000; i++) {
        struct span text = random_edges(bytes, &seed);
        json_t *string = json_stringn(text.data, text.size);

        assert_int_equal(text_is_utf8(text), string != NULL);
        json_decref(string);
    }
}

TEST(any_bytes_become_a_json_string_and_text_survives)
{
    uint64_t seed = 2;
    char bytes[6];

    for (int i = 0; i < 20000; i++) {
        struct span text = random_edges(bytes, &seed);
        struct buf out = {0};

        text_add_json(&out, text);

        json_t *string = json_loadb(out.data, out.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        struct span read = {json_string_value(string), json_string_length(string)};
        assert_non_null(read.data);
        assert_int_equal(span_equal(read, text), text_is_utf8(text));
        json_decref(string);
        buf_free(&out);
    }
}

TEST(cleaning_replaces_only_nul_and_stray_bytes)
{
    struct buf out = {0};

    text_add_clean(&out, (struct span){"é\0\n\xff\xe2\x82", 7});
    assert_string_equal(out.data, "é\ufffd\n\ufffd\ufffd\ufffd");
    buf_free(&out);
}

TEST(distance_counts_edits_and_ignores_case)
{
    char long_text[200];

    memset(long_text, 'a', sizeof long_text);
    assert_int_equal(text_distance(span_of("Listen"), span_of("LISTEN")), 0);
    assert_int_equal(text_distance(span_of("retension"), span_of("retention")), 1);
    assert_int_equal(text_distance(span_of("databse_urls"), span_of("database_url")), 2);
    assert_int_equal(text_distance(span_of(""), span_of("abc")), 3);
    assert_int_equal(text_distance((struct span){long_text, sizeof long_text}, span_of("a")), 63);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jansson_agrees_on_what_is_utf8),
        cmocka_unit_test(any_bytes_become_a_json_string_and_text_survives),
        cmocka_unit_test(cleaning_replaces_only_nul_and_stray_bytes),
        cmocka_unit_test(distance_counts_edits_and_ignores_case),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
