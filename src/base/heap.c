#include "base/heap.h"

#include <stdbool.h>

#include "base/mem.h"

static bool precedes(const struct heap_node *a, const struct heap_node *b)
{
    return a->key != b->key ? a->key < b->key : a->turn < b->turn;
}

static void place(struct heap *heap, struct heap_node *node, size_t position)
{
    heap->nodes[position] = node;
    node->position = position;
}

/* Puts `node` where it belongs, starting from the hole at `position`. */
static void sift(struct heap *heap, struct heap_node *node, size_t position)
{
    while (position > 0 && precedes(node, heap->nodes[(position - 1) / 2])) {
        place(heap, heap->nodes[(position - 1) / 2], position);
        position = (position - 1) / 2;
    }
    for (size_t child; (child = 2 * position + 1) < heap->count; position = child) {
        if (child + 1 < heap->count && precedes(heap->nodes[child + 1], heap->nodes[child]))
            child++;
        if (!precedes(heap->nodes[child], node))
            break;
        place(heap, heap->nodes[child], position);
    }
    place(heap, node, position);
}

void heap_free(struct heap *heap)
{
    free(heap->nodes);
    *heap = (struct heap){0};
}

void heap_set(struct heap *heap, struct heap_node *node, int64_t key)
{
    if (node->heap != heap) {
        heap_remove(node);
        if (heap->count == heap->capacity) {
            heap->capacity = MAX(heap->capacity * 2, 4);
            heap->nodes = mem_resize(heap->nodes, heap->capacity, sizeof(struct heap_node *));
        }
        node->heap = heap;
        node->position = heap->count++;
    }
    node->key = key;
    node->turn = heap->turns++;
    sift(heap, node, node->position);
}

void heap_remove(struct heap_node *node)
{
    struct heap *heap = node->heap;

    if (!heap)
        return;
    node->heap = NULL;

    struct heap_node *last = heap->nodes[--heap->count];
    if (last != node)
        sift(heap, last, node->position);
}

struct heap_node *heap_top(const struct heap *heap)
{
    return heap->count > 0 ? heap->nodes[0] : NULL;
}
