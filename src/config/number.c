#include "config/number.h"

#include <limits.h>
#include <stdint.h>

bool number_parse(unsigned *out, struct span text, struct error *err)
{
    uint64_t value = 0;

    if (text.size == 0)
        return error_set(err, ERROR_INVALID, "expected a whole number");
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];

        if (c == '_' && i > 0 && i + 1 < text.size)
            continue;
        if (c < '0' || c > '9')
            return error_set(err, ERROR_INVALID, "\"%.*s\" is not a whole number such as 100",
                             (int)text.size, text.data);
        value = value * 10 + (unsigned)(c - '0');
        if (value > UINT_MAX)
            return error_set(err, ERROR_INVALID, "%.*s is too large", (int)text.size, text.data);
    }
    *out = (unsigned)value;
    return true;
}
