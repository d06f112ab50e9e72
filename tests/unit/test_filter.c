#include "unit.h"

#include "base/scan.h"
#include "policy/filter.h"

/* NULL for `words` expects the filter to be accepted. */
static void expect(const char *filter, const char *words)
{
    struct error err = {0};
    struct span json;

    assert_true(scan_document(&json, span_of(filter), 0, &err));
    if (filter_check(json, &err) != !words || (words && !strstr(err.detail, words)))
        fail_msg("%s gave \"%s\"", filter, err.detail);
}

TEST(each_form_of_condition_is_accepted)
{
    expect("{ }", NULL);
    expect("{\"\":null, \"/\":true, \"/a~0~1\":\"\\u0000\", \"/n\":1e999999}", NULL);
    expect("[{\"/a\":{\"eq\":1,\"ne\":null,\"in\":[1,\"a\"],\"gt\":1,\"gte\":\"a\",\"lt\":1}},"
           " {\"/a\":{\"lte\":1,\"prefix\":\"\",\"contains\":false,\"exists\":false}}]",
           NULL);
}

TEST(a_refusal_names_the_place_and_the_cause)
{
    static const char *const cases[][2] = {
        {"\"a\"", "must be an object or a list of objects, not a string"},
        {"[ ]", "must not be empty; write null"},
        {"[{\"/a\":1},{ }]", "item 1: must not be empty"},
        {"[[]]", "item 0: must be an object"},
        {"{\"a.b\":1}", "\"a.b\": is not a JSON Pointer"},
        {"{\"/a~\":1}", "\"/a~\": is not a JSON Pointer"},
        {"{\"/a\":1,\"\\/a\":2}", "\"/a\": is given twice"},
        {"{\"/a\":{\"gt\":1,\"gt\":2}}", "\"/a\": \"gt\": is given twice"},
        {"{\"/a\":[1]}", "\"/a\": to allow any of a list"},
        {"{\"/a\":{}}", "\"/a\": needs an operator"},
        {"{\"/a\":{\"neq\":1}}", "\"neq\": unknown operator; there are eq, ne, in"},
        {"{\"/a\":{\"matches\":\"a\"}}", "\"matches\": unknown operator; there are eq"},
        {"{\"/a\":{\"eq\":{}}}", "\"eq\": must be a string, a number"},
        {"{\"/a\":{\"in\":1}}", "\"in\": must be a list"},
        {"{\"/a\":{\"in\":[]}}", "\"in\": must not be empty"},
        {"{\"/a\":{\"in\":[1,[]]}}", "\"in\": item 1: must be a string"},
        {"{\"/a\":{\"lt\":null}}", "\"lt\": must be a number or a string"},
        {"{\"/a\":{\"prefix\":1}}", "\"prefix\": must be a string"},
        {"{\"/a\":{\"exists\":1}}", "\"exists\": must be true or false"},
        {"{\"/a\":\"\\ud800\"}", "\"/a\": must not contain half"},
        {"{\"/\\ud800\":1}", "must not contain half"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect(cases[i][0], cases[i][1]);
}

TEST(each_limit_is_exact)
{
    static const struct {
        const char *start, *repeated, *end;
        unsigned most;
        const char *words;
    } cases[] = {
        {"[{\"/a\":1}", ",{\"/a\":1}", "]", 63, "at most 64 conditions"},
        {"[{\"/0/1\":1}", ",{\"/0/1\":1}", "]", 15, "doubles the count"},
        {"{\"/a\":{\"in\":[1", ",1", "]}}", 255, "at most 256 values"},
        {"{\"/0\":{\"in\":[1", ",1", "]}}", 127, "at most 256 values"},
        {"[{\"/a\":1}", ",{\"/a\":{\"contains\":1}}", "]", 8, "at most 8 `contains`"},
        {"{\"", "/a", "\":1}", 16, "at most 16 steps"},
        {"{\"/01/1234567890", "/7", "\":1}", 3, "3 of them may be numbers"},
        {"{\"/a\":", "1", "}", 1000, "at most 1,000 characters"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (unsigned count = cases[i].most; count <= cases[i].most + 1; count++) {
            struct buf filter = {0};

            buf_add_text(&filter, cases[i].start);
            for (unsigned n = 0; n < count; n++)
                buf_add_text(&filter, cases[i].repeated);
            buf_add_text(&filter, cases[i].end);
            expect(buf_text(&filter), count > cases[i].most ? cases[i].words : NULL);
            buf_free(&filter);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_of_condition_is_accepted),
        cmocka_unit_test(a_refusal_names_the_place_and_the_cause),
        cmocka_unit_test(each_limit_is_exact),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
