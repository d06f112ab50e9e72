#include "base/quantity.h"

#include "assert_error.h"

static usec duration(const char *text)
{
    struct error err;
    usec value = 0;

    if (!duration_parse(&value, span_of(text), &err))
        fail_msg("%s", err.detail);
    return value;
}

static size_t size(const char *text)
{
    struct error err;
    size_t value = 0;

    if (!size_parse(&value, span_of(text), &err))
        fail_msg("%s", err.detail);
    return value;
}

TEST(durations_read_as_people_write_them)
{
    assert_int_equal(duration("0"), 0);
    assert_int_equal(duration("250ms"), 250 * MILLISECOND);
    assert_int_equal(duration(" 5 s\n"), 5 * SECOND);
    assert_int_equal(duration(".001s"), MILLISECOND);
    assert_int_equal(duration("1.5h"), 90 * MINUTE);
    assert_int_equal(duration("1h30m"), 90 * MINUTE);
    assert_int_equal(duration("2 days 1 hour"), 49 * HOUR);
    assert_int_equal(duration("1H 30 Minutes"), 90 * MINUTE);
    assert_int_equal(duration("250.0 Milliseconds"), 250 * MILLISECOND);
    assert_int_equal(duration("36525d"), 36525 * DAY);
}

TEST(bad_durations_name_the_cause)
{
    static const char *const cases[][2] = {{NULL, "a unit"},
                                           {"5", "a unit"},
                                           {"1h30", "a unit"},
                                           {"s", "a unit"},
                                           {"-5s", "a unit"},
                                           {"1M", "a unit"},
                                           {"1.2.3s", "a unit"},
                                           {"5s,", "a unit"},
                                           {"1e3s", "a unit"},
                                           {"0.5ms", "whole number"},
                                           {"5.000ms", "thousands"},
                                           {"36525d1ms", "100 years"},
                                           {"9999999999999999999d", "100 years"},
                                           {"18446744073709551617s", "100 years"},
                                           {"0.000000000000000000001s", "digits"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        usec value;

        assert_false(duration_parse(&value, span_of(cases[i][0]), &err));
        assert_error(&err, ERROR_INVALID, cases[i][1]);
    }
}

TEST(sizes_take_binary_and_decimal_units)
{
    assert_int_equal(size("4096"), 4096);
    assert_int_equal(size(size_format(SIZE_MAX - 1).text), SIZE_MAX - 1);
    assert_int_equal(size("512KiB"), 512 * KIB);
    assert_int_equal(size("1.5mib"), 1536 * KIB);
    assert_int_equal(size("2M"), 2 * MIB);
    assert_int_equal(size("1 MB"), 1000000);
}

TEST(bad_sizes_name_the_cause)
{
    static const char *const cases[][2] = {{"", "not a size"},          {"-1", "not a size"},
                                           {"1 024", "not a size"},     {"1.5", "whole number"},
                                           {"512.000", "thousands"},    {"512,000", "not a size"},
                                           {"16777216TiB", "too large"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        size_t value;

        assert_false(size_parse(&value, span_of(cases[i][0]), &err));
        assert_error(&err, ERROR_INVALID, cases[i][1]);
    }
}

TEST(formatting_uses_the_largest_exact_unit)
{
    assert_string_equal(duration_format(0).text, "0s");
    assert_string_equal(duration_format(1500 * MILLISECOND).text, "1500ms");
    assert_string_equal(duration_format(90 * MINUTE).text, "90m");
    assert_string_equal(duration_format(DAY).text, "24h");
    assert_string_equal(duration_format(5 * DAY).text, "5d");
    assert_string_equal(duration_format(-HOUR).text, "-1h");
    assert_string_equal(size_format(0).text, "0B");
    assert_string_equal(size_format(MIB).text, "1MiB");
    assert_string_equal(size_format(2000000).text, "2MB");
    assert_string_equal(size_format(1025).text, "1025B");
}

TEST(what_is_formatted_reads_back)
{
    static const usec units[] = {MILLISECOND, SECOND, MINUTE, HOUR, DAY};
    uint64_t seed = 1;

    for (size_t i = 0; i < 5000; i++) {
        usec time = (usec)seeded_below(&seed, 36525) * units[i % COUNT_OF(units)];
        size_t bytes = seeded_below(&seed, 5000) << (i % 48);

        assert_int_equal(duration(duration_format(time).text), time);
        assert_int_equal(size(size_format(bytes).text), bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_read_as_people_write_them),
        cmocka_unit_test(bad_durations_name_the_cause),
        cmocka_unit_test(sizes_take_binary_and_decimal_units),
        cmocka_unit_test(bad_sizes_name_the_cause),
        cmocka_unit_test(formatting_uses_the_largest_exact_unit),
        cmocka_unit_test(what_is_formatted_reads_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
