#include "config/names.h"

#include <ctype.h>

#include "base/mem.h"
#include "base/suggest.h"

#define FILE_SUFFIX "_file"

enum {
    SHORTEST_KEY = 32
};

static struct name_match nearest(const char *name)
{
    struct suggestion suggestion = {.typed = span_of(name)};
    struct name_match match = {0};

    for (size_t i = 0; i < SETTING_COUNT; i++) {
        for (int is_file = 0; is_file <= settings[i].secret; is_file++) {
            char *spelling = mem_printf("%s%s", settings[i].name, is_file ? FILE_SUFFIX : "");

            if (suggestion_offer(&suggestion, spelling))
                match = (struct name_match){&settings[i], is_file, strcmp(name, spelling) == 0,
                                            suggestion_is_close(&suggestion)};
            free(spelling);
        }
    }
    return match;
}

struct name_match name_match(struct span name)
{
    char *plain = mem_copy(name.data, name.size);

    for (char *c = plain; *c; c++)
        *c = (char)(*c == '-' ? '_' : tolower((unsigned char)*c));

    const struct setting *setting = setting_find(plain);
    struct name_match match =
        setting ? (struct name_match){setting, false, true, true} : nearest(plain);

    free(plain);
    return match;
}

void name_add(struct buf *out, struct name_match match, bool as_variable)
{
    size_t start = out->size;

    buf_printf(out, "%s%s%s", as_variable ? VARIABLE_PREFIX : "", match.setting->name,
               match.is_file ? FILE_SUFFIX : "");
    for (size_t i = start; as_variable && i < out->size; i++)
        out->data[i] = (char)toupper((unsigned char)out->data[i]);
}

bool name_is_harmless(struct span name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (!isalnum((unsigned char)name.data[i]) && !strchr("_-. ", name.data[i]))
            return false;
    }
    return name.size > 0 && name.size < SHORTEST_KEY;
}

bool name_is_reserved(struct span name)
{
    return span_is(name, "URL") || span_is(name, "KEY") || span_is(name, "SECRET") ||
           span_is(name, "CONFIG") || span_starts_with(name, "TEST_");
}
