#include "base/encoding.h"

#include "unit.h"

static void assert_encodes(void (*encode)(struct buf *, struct span), const char *bytes,
                           const char *expected)
{
    struct buf out = {0};

    buf_add_text(&out, "+=");
    encode(&out, span_of(bytes));
    assert_memory_equal(out.data, "+=", 2);
    assert_string_equal(out.data + 2, expected);
    buf_free(&out);
}

TEST(encoders_append_the_usual_text)
{
    assert_encodes(base64_encode, NULL, "");
    assert_encodes(base64_encode, "h", "aA==");
    assert_encodes(base64_encode, "hook", "aG9vaw==");
    assert_encodes(base64_encode, "\xfb\xff", "+/8=");
    assert_encodes(base64url_encode, "\xfb\xff", "-_8");
    assert_encodes(hex_encode, "\x01\xab\xff", "01abff");
}

TEST(a_failed_decode_appends_nothing)
{
    static const char *const not_base64[] = {
        "a", "aA=", "a===", "====", "aA==aA==", "a=A=", " aA=", "aG9v\n", "aG9\xc3"};
    static const char *const not_hex[] = {"a", "00zz", "0x00", "00  "};
    struct buf out = {0};

    buf_add_text(&out, "kept");
    for (size_t i = 0; i < COUNT_OF(not_base64); i++)
        assert_false(base64_decode(&out, span_of(not_base64[i])));
    for (size_t i = 0; i < COUNT_OF(not_hex); i++)
        assert_false(hex_decode(&out, span_of(not_hex[i])));
    assert_true(hex_decode(&out, span_of("2E2e")));
    assert_string_equal(out.data, "kept..");
    buf_free(&out);
}

TEST(any_bytes_survive_a_round_trip)
{
    static const struct {
        void (*encode)(struct buf *, struct span);
        bool (*decode)(struct buf *, struct span);
    } codecs[] = {{base64_encode, base64_decode},
                  {base64url_encode, base64_decode},
                  {hex_encode, hex_decode}};
    uint64_t seed = 1;
    char bytes[300];

    for (size_t i = 0; i < COUNT_OF(codecs) * sizeof bytes; i++) {
        struct span original = {bytes, i / COUNT_OF(codecs)};
        struct buf text = {0};
        struct buf decoded = {0};

        for (size_t j = 0; j < sizeof bytes; j++)
            bytes[j] = (char)seeded_next(&seed);
        codecs[i % COUNT_OF(codecs)].encode(&text, original);
        assert_true(codecs[i % COUNT_OF(codecs)].decode(&decoded, buf_span(&text)));
        assert_true(span_equal(buf_span(&decoded), original));
        buf_free(&text);
        buf_free(&decoded);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(encoders_append_the_usual_text),
        cmocka_unit_test(a_failed_decode_appends_nothing),
        cmocka_unit_test(any_bytes_survive_a_round_trip),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
