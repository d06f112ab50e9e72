#include "base/buf.h"

#include <stdlib.h>

#include "unit.h"

TEST(a_zeroed_buffer_is_an_empty_string)
{
    struct buf buf = {0};

    buf_truncate(&buf, 0);
    assert_string_equal(buf_text(&buf), "");
    assert_non_null(buf_span(&buf).data);

    char *text = buf_take(&buf);
    assert_string_equal(text, "");
    assert_null(buf.data);
    free(text);
}

TEST(printf_fits_at_every_distance_from_the_capacity)
{
    for (int width = 1; width < 300; width++) {
        struct buf buf = {0};

        buf_add_char(&buf, '<');
        buf_printf(&buf, "%*d", width, 7);
        assert_int_equal(buf.size, width + 1);
        assert_string_equal(buf.data + width, "7");
        buf_free(&buf);
    }
}

TEST(random_changes_match_a_plain_array)
{
    struct buf buf = {0};
    char model[4096] = "";
    uint64_t seed = 1;

    for (size_t size = 0, step = 0; step < 5000; step++) {
        size_t wanted = seeded_below(&seed, MIN(step + 1, sizeof model));

        if (wanted <= size) {
            buf_truncate(&buf, wanted);
        } else {
            memset(model + size, (int)(step % 256), wanted - size);
            buf_add(&buf, model + size, wanted - size);
        }
        size = wanted;
        buf_truncate(&buf, size + 1);
        assert_true(span_equal(buf_span(&buf), (struct span){model, size}));
        assert_int_equal(buf_text(&buf)[size], '\0');
    }
    buf_free(&buf);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_zeroed_buffer_is_an_empty_string),
        cmocka_unit_test(printf_fits_at_every_distance_from_the_capacity),
        cmocka_unit_test(random_changes_match_a_plain_array),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
