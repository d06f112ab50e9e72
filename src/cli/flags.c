#include "cli/flags.h"

#include <assert.h>

#include "base/mem.h"
#include "base/quantity.h"
#include "base/suggest.h"
#include "config/number.h"

struct parser {
    void *options;
    const struct flag *flags;
    char *const *rest;
    bool seen[FLAGS_MAX];
};

static bool store(void *options, const struct flag *flag, const char *text, struct error *err)
{
    void *field = (char *)options + flag->offset;
    struct flag_list *list = field;

    switch (flag->type) {
    case FLAG_TEXT:
        *(const char **)field = text;
        break;
    case FLAG_SWITCH:
        *(bool *)field = true;
        break;
    case FLAG_LIST:
        list->items = mem_resize(list->items, list->count + 1, sizeof *list->items);
        list->items[list->count++] = text;
        break;
    case FLAG_NUMBER:
        return number_parse(field, span_of(text), err);
    case FLAG_DURATION:
        return duration_parse(field, span_of(text), err);
    }
    return true;
}

static bool take(struct parser *parser, const struct flag *flag, const char *text,
                 struct error *err)
{
    bool *seen = &parser->seen[flag - parser->flags];

    if (*seen && flag->type != FLAG_LIST)
        return error_set(err, ERROR_INVALID, "%s is given twice", flag->name);
    *seen = true;
    return store(parser->options, flag, text, err) || error_in_field(err, flag->name);
}

static const struct flag *find_flag(const struct flag *flags, struct span name, struct error *err)
{
    struct suggestion suggestion = {.typed = name};

    for (const struct flag *flag = flags; flag->name; flag++) {
        if (span_is(name, flag->name))
            return flag;
        if (!flag_is_positional(flag))
            suggestion_offer(&suggestion, flag->name);
    }
    if (suggestion_is_close(&suggestion))
        error_set(err, ERROR_INVALID, "unknown option %.*s; did you mean %s?", (int)name.size,
                  name.data, suggestion.nearest);
    else
        error_set(err, ERROR_INVALID, "unknown option %.*s", (int)name.size, name.data);
    return NULL;
}

static bool take_flag(struct parser *parser, const char *argument, struct error *err)
{
    struct span name = {argument, strcspn(argument, "=")};
    const char *value = argument[name.size] ? argument + name.size + 1 : NULL;
    const struct flag *flag = find_flag(parser->flags, name, err);

    if (!flag)
        return false;
    if (flag->type == FLAG_SWITCH && value)
        return error_set(err, ERROR_INVALID, "%s takes no value", flag->name);
    if (flag->type != FLAG_SWITCH && !value) {
        if (!*parser->rest || span_starts_with(span_of(*parser->rest), "--"))
            return error_set(err, ERROR_INVALID, "%s needs a value: %s %s", flag->name, flag->name,
                             flag->value);
        value = *parser->rest++;
    }
    return take(parser, flag, value, err);
}

static bool take_positional(struct parser *parser, const char *argument, struct error *err)
{
    for (const struct flag *flag = parser->flags; flag->name; flag++) {
        bool has_room = flag->type == FLAG_LIST || !parser->seen[flag - parser->flags];

        if (flag_is_positional(flag) && has_room)
            return take(parser, flag, argument, err);
    }
    return error_set(err, ERROR_INVALID, "unexpected argument \"%s\"", argument);
}

static bool take_absent(void *options, const struct flag *flag, struct error *err)
{
    const char *text = flag->variable ? getenv(flag->variable) : NULL;

    if (text && *text)
        return store(options, flag, text, err) || error_in_field(err, flag->variable);
    if (flag->fallback)
        return store(options, flag, flag->fallback, err);
    if (flag->required && flag->variable)
        return error_set(err, ERROR_INVALID, "%s or %s is required", flag->name, flag->variable);
    return !flag->required || error_set(err, ERROR_INVALID, "%s is required", flag->name);
}

bool flags_parse(void *options, const struct flag *flags, char *const *arguments, struct error *err)
{
    struct parser parser = {.options = options, .flags = flags, .rest = arguments};
    bool flags_ended = false;
    bool ok = true;

    while (ok && *parser.rest) {
        const char *argument = *parser.rest++;

        if (flags_ended || argument[0] != '-' || argument[1] == '\0')
            ok = take_positional(&parser, argument, err);
        else if (strcmp(argument, "--") == 0)
            flags_ended = true;
        else
            ok = take_flag(&parser, argument, err);
    }
    for (size_t i = 0; ok && flags[i].name; i++) {
        assert(i < FLAGS_MAX);
        ok = parser.seen[i] || take_absent(options, &flags[i], err);
    }
    return ok;
}

void flags_free(void *options, const struct flag *flags)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        if (flag->type == FLAG_LIST)
            free(((struct flag_list *)((char *)options + flag->offset))->items);
    }
}
