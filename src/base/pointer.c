#include "base/pointer.h"

#include <stdint.h>

bool pointer_check(struct span pointer, struct error *err)
{
    int quoted = (int)MIN(pointer.size, 64);

    if (pointer.size > 0 && pointer.data[0] != '/')
        return error_set(err, ERROR_INVALID,
                         "\"%.*s\" is not a JSON Pointer; write it like /order/id", quoted,
                         pointer.data);
    for (size_t i = 0; i < pointer.size; i++) {
        struct span rest = span_after(pointer, i);

        if (rest.data[0] == '~' && !span_starts_with(rest, "~0") && !span_starts_with(rest, "~1"))
            return error_set(err, ERROR_INVALID,
                             "\"%.*s\" is not a JSON Pointer: in a key, write ~ as ~0 and / as ~1",
                             quoted, pointer.data);
    }
    return true;
}

struct span pointer_take_step(struct span *pointer)
{
    struct span step = span_after(*pointer, 1);
    const char *slash = memchr(step.data, '/', step.size);

    if (slash)
        step.size = (size_t)(slash - step.data);
    *pointer = span_after(*pointer, 1 + step.size);
    return step;
}

bool pointer_step_names(struct span step, struct span key)
{
    size_t matched = 0;

    for (size_t i = 0; i < step.size; i++, matched++) {
        char c = step.data[i];

        if (c == '~' && i + 1 < step.size)
            c = step.data[++i] == '1' ? '/' : '~';
        if (matched == key.size || key.data[matched] != c)
            return false;
    }
    return matched == key.size;
}

size_t pointer_step_index(struct span step)
{
    size_t index = 0;

    if (step.size == 0 || (step.size > 1 && step.data[0] == '0'))
        return SIZE_MAX;
    for (size_t i = 0; i < step.size; i++) {
        if (step.data[i] < '0' || step.data[i] > '9' || index >= SIZE_MAX / 10)
            return SIZE_MAX;
        index = index * 10 + (size_t)(step.data[i] - '0');
    }
    return index;
}
