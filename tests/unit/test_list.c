#include "base/list.h"

#include "unit.h"

struct item {
    int added_at;
    struct list *home;
    struct link link;
};

enum {
    ITEM_COUNT = 12
};

static void assert_holds_its_items_in_order(const struct list *list, const struct item *items)
{
    const struct item *previous = NULL;
    size_t expected = 0;
    size_t found = 0;

    for (size_t i = 0; i < ITEM_COUNT; i++)
        expected += items[i].home == list;
    LIST_EACH (item, list, struct item, link) {
        assert_ptr_equal(item->home, list);
        assert_ptr_equal(LIST_ITEM(item->link.previous, struct item, link), previous);
        assert_true(!previous || previous->added_at < item->added_at);
        previous = item;
        found++;
    }
    assert_ptr_equal(LIST_ITEM(list->last, struct item, link), previous);
    assert_int_equal(found, expected);
    assert_int_equal(list->count, expected);
}

TEST(random_changes_keep_two_lists_in_order)
{
    struct item items[ITEM_COUNT] = {0};
    struct list lists[2] = {0};
    uint64_t seed = 1;

    for (int step = 0; step < 10000; step++) {
        struct item *item = &items[seeded_below(&seed, ITEM_COUNT)];
        struct list *list = &lists[seeded_below(&seed, 2)];

        item->home = seeded_below(&seed, 4) ? list : NULL;
        item->added_at = step;
        if (item->home)
            list_move(list, &item->link);
        else
            list_remove(&item->link);
        if (step % 5 == 0 && (item = LIST_TAKE(list, struct item, link)))
            item->home = NULL;
        assert_holds_its_items_in_order(&lists[0], items);
        assert_holds_its_items_in_order(&lists[1], items);
    }
}

TEST(iteration_may_remove_its_item)
{
    struct item items[ITEM_COUNT] = {0};
    struct list list = {0};

    for (size_t i = 0; i < ITEM_COUNT; i++)
        list_append(&list, &items[i].link);
    LIST_EACH (item, &list, struct item, link)
        list_remove(&item->link);
    assert_int_equal(list.count, 0);
    assert_null(list_pop(&list));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_changes_keep_two_lists_in_order),
        cmocka_unit_test(iteration_may_remove_its_item),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
