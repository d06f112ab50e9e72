/* list.h: an intrusive doubly linked list. A zeroed list is empty; a zeroed link is in no list. */
#pragma once

#include <assert.h>
#include <stdbool.h>

#include "base/macros.h"

struct link {
    struct link *previous, *next;
    struct list *list;
};

struct list {
    struct link *first, *last;
    size_t count;
};

static inline void list_append(struct list *list, struct link *link)
{
    assert(!link->list);
    *link = (struct link){.previous = list->last, .list = list};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
    list->count++;
}

/* Does nothing to a link that is in no list. */
static inline void list_remove(struct link *link)
{
    struct list *list = link->list;

    if (!list)
        return;
    *(link->previous ? &link->previous->next : &list->first) = link->next;
    *(link->next ? &link->next->previous : &list->last) = link->previous;
    list->count--;
    *link = (struct link){0};
}

/* Appends, taking the link from wherever it was. */
static inline void list_move(struct list *list, struct link *link)
{
    list_remove(link);
    list_append(list, link);
}

static inline struct link *list_pop(struct list *list)
{
    struct link *link = list->first;

    if (link) {
        list->first = link->next;
        *(link->next ? &link->next->previous : &list->last) = NULL;
        list->count--;
        *link = (struct link){0};
    }
    return link;
}

static inline void *list_owner(struct link *link, size_t offset)
{
    return link ? (char *)link - offset : NULL;
}

/* The struct around a link; NULL for NULL. */
#define LIST_ITEM(link, type, member) ((type *)list_owner(link, offsetof(type, member)))
#define LIST_TAKE(list, type, member) LIST_ITEM(list_pop(list), type, member)

/* The body may remove or free `item`, but no other. */
#define LIST_EACH(item, list, type, member)                                        \
    for (type *item = LIST_ITEM((list)->first, type, member), *item##_next = NULL; \
         item && (item##_next = LIST_ITEM(item->member.next, type, member), true); \
         item = item##_next)
