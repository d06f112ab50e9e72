/* A duration or a size that is read can be written and read again. */
#include "base/quantity.h"
#include "fuzz.h"

static void fuzz(struct span input)
{
    struct error err;
    usec duration[2];
    size_t size[2];

    if (duration_parse(&duration[0], input, &err)) {
        assert(duration_parse(&duration[1], span_of(duration_format(duration[0]).text), &err));
        assert(duration[0] >= 0 && duration[0] == duration[1]);
    }
    if (size_parse(&size[0], input, &err)) {
        assert(size_parse(&size[1], span_of(size_format(size[0]).text), &err));
        assert(size[0] == size[1]);
    }
}
