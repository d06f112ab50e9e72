#include "base/map.h"

#include "unit.h"

struct item {
    struct map_entry entry;
    bool present;
};

enum {
    ITEM_COUNT = 500
};

/* Keys that differ only in how many NULs they hold, the empty one included. */
static struct span key_of(size_t index)
{
    static const char zeros[ITEM_COUNT];

    return (struct span){zeros, index};
}

TEST(a_zeroed_map_is_empty)
{
    struct map map = {0};

    assert_null(map_find(&map, span_of("a")));
    assert_null(map_next(&map, NULL));
    map_free(&map);
}

TEST(random_changes_match_a_plain_array)
{
    struct item items[ITEM_COUNT] = {0};
    struct map map = {0};
    uint64_t seed = 1;

    for (int step = 0; step < 20000; step++) {
        size_t index = seeded_below(&seed, ITEM_COUNT);
        struct item *item = &items[index];

        assert_ptr_equal(MAP_FIND(&map, key_of(index), struct item, entry),
                         item->present ? item : NULL);
        if (item->present)
            map_remove(&map, &item->entry);
        else
            map_insert(&map, &item->entry, key_of(index));
        item->present = !item->present;
    }
    map_free(&map);
}

TEST(iteration_visits_each_once_while_removing)
{
    struct item items[ITEM_COUNT] = {0};
    struct map map = {0};
    size_t visits = 0;

    for (size_t i = 0; i < ITEM_COUNT; i++)
        map_insert(&map, &items[i].entry, key_of(i));
    MAP_EACH (item, &map, struct item, entry) {
        map_remove(&map, &item->entry);
        memset(item, 0xff, sizeof *item);
        visits++;
    }
    assert_int_equal(visits, ITEM_COUNT);
    assert_int_equal(map.count, 0);
    map_free(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_zeroed_map_is_empty),
        cmocka_unit_test(random_changes_match_a_plain_array),
        cmocka_unit_test(iteration_visits_each_once_while_removing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
