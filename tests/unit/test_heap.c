#include "base/heap.h"

#include "base/macros.h"
#include "unit.h"

struct item {
    struct heap_node node;
    struct heap *home;
    int64_t key;
    int set_at;
};

enum {
    ITEM_COUNT = 100
};

static struct heap_node *expected_top(struct item *items, const struct heap *heap)
{
    struct item *top = NULL;

    for (struct item *item = items; item < items + ITEM_COUNT; item++) {
        if (item->home == heap &&
            (!top || item->key < top->key || (item->key == top->key && item->set_at < top->set_at)))
            top = item;
    }
    return top ? &top->node : NULL;
}

TEST(the_top_is_the_least_key_and_then_the_earliest_set)
{
    struct item items[ITEM_COUNT] = {0};
    struct heap heaps[2] = {0};
    uint64_t seed = 1;

    for (int step = 0; step < 20000; step++) {
        struct item *item = &items[seeded_below(&seed, ITEM_COUNT)];
        struct heap *heap = &heaps[seeded_below(&seed, 2)];

        if (step % 5 == 0 && heap_top(heap))
            item = CONTAINER_OF(heap_top(heap), struct item, node);
        item->home = seeded_below(&seed, 4) ? heap : NULL;
        item->key = (int64_t)seeded_below(&seed, 20) - 10;
        item->set_at = step;
        if (item->home)
            heap_set(heap, &item->node, item->key);
        else
            heap_remove(&item->node);
        assert_ptr_equal(heap_top(&heaps[0]), expected_top(items, &heaps[0]));
        assert_ptr_equal(heap_top(&heaps[1]), expected_top(items, &heaps[1]));
    }
    heap_free(&heaps[0]);
    heap_free(&heaps[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_top_is_the_least_key_and_then_the_earliest_set),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
