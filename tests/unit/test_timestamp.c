#include "base/timestamp.h"

#include "assert_error.h"

static usec parse(const char *text)
{
    struct error err;
    usec time = 0;

    if (!timestamp_parse(&time, span_of(text), &err))
        fail_msg("%s", err.detail);
    return time;
}

TEST(every_spelling_gives_the_same_instant)
{
    static const char *const spellings[] = {"2026-01-02T03:04:00Z",
                                            "2026-01-02t03:04:00z",
                                            "2026-01-02 03:04:00+00",
                                            "2026-01-02T05:04:00+02:00",
                                            "2026-01-02T05:04:00+0200",
                                            "2026-01-02T05:04:00 02:00",
                                            "2026-01-02 05:04:00 +0200",
                                            "2026-01-01T21:34:00-05:30",
                                            "2026-01-02 03:04:00 UTC",
                                            " 2026-01-02T03:04Z\r\n",
                                            "2026-01-02T03:03:60Z",
                                            "2026-01-02T03:04:00.000000999Z",
                                            "2026-01-02 03:04:00 GMT",
                                            "2026-01-02 03:04 utc",
                                            "2026-01-02T03:04:00,0000000+00:00"};

    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        assert_int_equal(parse(spellings[i]), 1767323040 * SECOND);
}

TEST(refusals_name_the_cause)
{
    static const char *const cases[][2] = {{NULL, "RFC 3339"},
                                           {"yesterday", "RFC 3339"},
                                           {"1767323040", "RFC 3339"},
                                           {"2026-01-02", "RFC 3339"},
                                           {"2026-01-02T03:04:05.Z", "RFC 3339"},
                                           {"2026-01-02T03:04:05", "no time zone"},
                                           {"2026-01-02T03:04:05+24:00", "offset"},
                                           {"2026-01-02T03:04:05+02:", "offset"},
                                           {"2026-01-02T03:04:05Zx", "offset"},
                                           {"2026-02-29T00:00:00Z", "does not exist"},
                                           {"2100-02-29T00:00:00Z", "does not exist"},
                                           {"2026-13-01T00:00:00Z", "does not exist"},
                                           {"2026-01-00T00:00:00Z", "does not exist"},
                                           {"2026-01-01T24:00:00Z", "does not exist"},
                                           {"0000-12-31T00:00:00Z", "years"},
                                           {"9999-12-31T23:00:00-02:00", "years"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        usec time;

        assert_false(timestamp_parse(&time, span_of(cases[i][0]), &err));
        assert_error(&err, ERROR_INVALID, cases[i][1]);
    }
}

TEST(formatting_pads_rounds_down_and_clamps)
{
    assert_string_equal(timestamp_format(1767323045678901).text, "2026-01-02T03:04:05.678Z");
    assert_string_equal(timestamp_format(-1).text, "1969-12-31T23:59:59.999Z");
    assert_string_equal(timestamp_format(INT64_MIN).text, "0001-01-01T00:00:00.000Z");
    assert_string_equal(timestamp_format_exact(NEVER).text, "9999-12-31T23:59:59.999999Z");
}

TEST(any_time_survives_a_round_trip)
{
    usec first = parse("0001-01-01T00:00:00Z");
    usec last = parse("9999-12-31T23:59:59.999999Z");
    uint64_t seed = 1;

    for (int i = 0; i < 20000; i++) {
        usec time = first + (usec)seeded_below(&seed, (uint64_t)(last - first));

        assert_int_equal(parse(timestamp_format_exact(time).text), time);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_instant),
        cmocka_unit_test(refusals_name_the_cause),
        cmocka_unit_test(formatting_pads_rounds_down_and_clamps),
        cmocka_unit_test(any_time_survives_a_round_trip),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
