/* spares.h: libcurl handles that wait for their next transfer, which saves setting up a new one.
 *
 * A spare is in two lists: that of its pool, which alone may take it, and that of all pools, which
 * bounds their number. */
#pragma once

#include <curl/curl.h>

#include "base/list.h"

enum {
    MOST_SPARES = 512 /* of about 7 KiB each */
};

/* Takes over the handle. Beyond MOST_SPARES, frees the one that has waited longest. */
void spares_keep(struct list *all, struct list *own, CURL *easy);

/* The one that was kept last, or NULL. */
CURL *spares_take(struct list *own);

void spares_free(struct list *own);
