#include "base/suggest.h"

#include "base/text.h"

bool suggestion_offer(struct suggestion *suggestion, const char *name)
{
    unsigned distance = text_distance(suggestion->typed, span_of(name));

    if (suggestion->nearest && distance >= suggestion->distance)
        return false;
    suggestion->nearest = name;
    suggestion->distance = distance;
    return true;
}

bool suggestion_is_close(const struct suggestion *suggestion)
{
    /* Two swapped letters are two edits, and a long name has room for more. */
    size_t allowed = MAX(2, suggestion->typed.size / 3);

    return suggestion->nearest && suggestion->distance <= allowed &&
           suggestion->distance < suggestion->typed.size;
}
