#include "net/spares.h"

#include "base/mem.h"

struct spare {
    struct link in_all, in_own;
    CURL *easy;
};

static CURL *take(struct spare *spare)
{
    CURL *easy = spare->easy;

    list_remove(&spare->in_all);
    list_remove(&spare->in_own);
    free(spare);
    return easy;
}

void spares_keep(struct list *all, struct list *own, CURL *easy)
{
    struct spare *spare = NEW(struct spare);

    if (all->count >= MOST_SPARES)
        curl_easy_cleanup(take(LIST_ITEM(all->first, struct spare, in_all)));
    spare->easy = easy;
    list_append(all, &spare->in_all);
    list_append(own, &spare->in_own);
}

CURL *spares_take(struct list *own)
{
    return own->last ? take(LIST_ITEM(own->last, struct spare, in_own)) : NULL;
}

void spares_free(struct list *own)
{
    LIST_EACH (spare, own, struct spare, in_own)
        curl_easy_cleanup(take(spare));
}
