/* heap.h: an intrusive min-heap. Equal keys leave in the order they were set. Zeroed is empty. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct heap_node {
    struct heap *heap; /* NULL while in none */
    size_t position;
    int64_t key;
    uint64_t turn;
};

struct heap {
    struct heap_node **nodes;
    size_t count, capacity;
    uint64_t turns;
};

/* Frees the array, not the nodes. */
void heap_free(struct heap *heap);

/* Inserts the node or moves it, from another heap too. */
void heap_set(struct heap *heap, struct heap_node *node, int64_t key);

/* Does nothing to a node that is in no heap. */
void heap_remove(struct heap_node *node);

/* NULL when empty. */
struct heap_node *heap_top(const struct heap *heap);
