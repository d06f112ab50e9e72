/* A time that is read can be written and read again. */
#include "base/timestamp.h"
#include "fuzz.h"

static void fuzz(struct span input)
{
    struct error err;
    usec time;
    usec again;

    if (!timestamp_parse(&time, input, &err))
        return;
    assert(timestamp_parse(&again, span_of(timestamp_format_exact(time).text), &err));
    assert(again == time);
}
