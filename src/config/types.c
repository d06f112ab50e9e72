#include "config/types.h"

#include <strings.h>

#include "base/mem.h"
#include "base/quantity.h"
#include "base/suggest.h"
#include "base/text.h"
#include "config/number.h"

void type_release_text(void *field)
{
    mem_free_secret(*(char **)field);
}

bool type_next_item(struct span *item, const char **rest, const char *also)
{
    *item = (struct span){0};
    while (item->size == 0 && **rest) {
        size_t size = 0;

        while ((*rest)[size] && (*rest)[size] != ',' && !strchr(also, (*rest)[size]))
            size++;
        *item = span_trim((struct span){*rest, size});
        *rest += (*rest)[size] ? size + 1 : size;
    }
    return item->size > 0;
}

/* Texts */

static bool parse_text(void *field, const struct setting *setting, const char *text,
                       struct error *err)
{
    if (text_has_control(span_of(text)))
        return error_set(err, ERROR_INVALID, "must be one line, without control characters");
    if (strlen(text) < (size_t)setting->min)
        return error_set(err, ERROR_INVALID, "must have %d characters or more, and has %zu",
                         (int)setting->min, strlen(text));
    *(char **)field = mem_strdup(text);
    return true;
}

static void describe_text(struct buf *out, const struct setting *setting)
{
    if (setting->min > 0)
        buf_printf(out, "%d characters or more", (int)setting->min);
}

const struct setting_type type_text = {
    .parse = parse_text, .release = type_release_text, .describe = describe_text};
const struct setting_type type_path = {.parse = parse_text, .release = type_release_text};

/* Choices among words */

/* The index of `text` in `words`, which ends with NULL; or -1. */
static int choose(const char *const *words, const struct setting *setting, const char *text,
                  struct error *err)
{
    struct suggestion suggestion = {.typed = span_of(text)};
    struct buf valid = {0};

    for (int i = 0; words[i]; i++) {
        if (strcasecmp(text, words[i]) == 0)
            return i;
        suggestion_offer(&suggestion, words[i]);
    }
    setting->type->describe(&valid, setting);
    if (suggestion_is_close(&suggestion))
        buf_printf(&valid, "; did you mean %s?", suggestion.nearest);
    error_set(err, ERROR_INVALID, "\"%.64s\" is not %s", text, buf_text(&valid));
    buf_free(&valid);
    return -1;
}

static bool parse_switch(void *field, const struct setting *setting, const char *text,
                         struct error *err)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
    int choice = choose(words, setting, text, err);

    *(bool *)field = choice % 2 == 1;
    return choice >= 0;
}

static void describe_switch(struct buf *out, const struct setting *setting UNUSED)
{
    buf_add_text(out, "true or false");
}

const struct setting_type type_switch = {.parse = parse_switch, .describe = describe_switch};

static bool parse_log_level(void *field, const struct setting *setting, const char *text,
                            struct error *err)
{
    const char *name = strcasecmp(text, "warning") == 0 ? "warn" : text;
    int choice = choose(log_level_names, setting, name, err);

    *(enum log_level *)field = MAX(choice, 0);
    return choice >= 0;
}

static void describe_log_level(struct buf *out, const struct setting *setting UNUSED)
{
    buf_add_text(out, "debug, info, warn or error");
}

const struct setting_type type_log_level = {.parse = parse_log_level,
                                            .describe = describe_log_level};

static bool parse_log_format(void *field, const struct setting *setting, const char *text,
                             struct error *err)
{
    int choice = choose(log_format_names, setting, text, err);

    *(enum log_format *)field = MAX(choice, 0);
    return choice >= 0;
}

static void describe_log_format(struct buf *out, const struct setting *setting UNUSED)
{
    buf_add_text(out, "text or json");
}

const struct setting_type type_log_format = {.parse = parse_log_format,
                                             .describe = describe_log_format};

/* Quantities */

static bool check_range(int64_t value, const struct setting *setting, struct span text,
                        struct error *err)
{
    struct buf range = {0};

    if (value >= setting->min && value <= setting->max)
        return true;
    setting->type->describe(&range, setting);
    error_set(err, ERROR_INVALID, "%.*s is out of range: %s", (int)text.size, text.data,
              buf_text(&range));
    buf_free(&range);
    return false;
}

static bool parse_number(void *field, const struct setting *setting, const char *text,
                         struct error *err)
{
    unsigned *number = field;

    return number_parse(number, span_of(text), err) &&
           check_range(*number, setting, span_of(text), err);
}

static void describe_number(struct buf *out, const struct setting *setting)
{
    buf_printf(out, "%u to %u", (unsigned)setting->min, (unsigned)setting->max);
}

const struct setting_type type_number = {.parse = parse_number, .describe = describe_number};

static bool parse_size(void *field, const struct setting *setting, const char *text,
                       struct error *err)
{
    size_t *size = field;

    return size_parse(size, span_of(text), err) &&
           check_range((int64_t)MIN(*size, INT64_MAX), setting, span_of(text), err);
}

static void describe_size(struct buf *out, const struct setting *setting)
{
    buf_printf(out, "%s to %s", size_format((size_t)setting->min).text,
               size_format((size_t)setting->max).text);
}

const struct setting_type type_size = {.parse = parse_size, .describe = describe_size};

static bool parse_duration(void *field, const struct setting *setting, const char *text,
                           struct error *err)
{
    usec *duration = field;

    if (strcasecmp(text, "forever") == 0)
        *duration = NEVER;
    else if (!duration_parse(duration, span_of(text), err))
        return setting->max == NEVER &&
               error_set(err, ERROR_INVALID, "%s; for no limit, write forever", err->detail);
    return check_range(*duration, setting, span_of(text), err);
}

static void describe_duration(struct buf *out, const struct setting *setting)
{
    buf_printf(out, "%s to %s", duration_format(setting->min).text,
               setting->max == NEVER ? "forever" : duration_format(setting->max).text);
}

const struct setting_type type_duration = {.parse = parse_duration, .describe = describe_duration};

/* Lists */

static bool parse_schedule(void *field, const struct setting *setting, const char *text,
                           struct error *err)
{
    struct schedule *schedule = field;
    struct span gap;

    if (strcasecmp(text, "none") == 0)
        return true;
    /* Not parted at spaces: "1h 30m" could be one gap or two. */
    while (type_next_item(&gap, &text, "[]\"'")) {
        if (schedule->count == SCHEDULE_MAX_GAPS)
            return error_set(err, ERROR_INVALID, "has more than %d gaps", SCHEDULE_MAX_GAPS);

        usec *duration = &schedule->gaps[schedule->count++];
        const char *space = memrchr(gap.data, ' ', gap.size);

        if (space && space[1] >= '0' && space[1] <= '9')
            return error_set(err, ERROR_INVALID, "\"%.*s\": put a comma between gaps",
                             (int)gap.size, gap.data);
        if (!duration_parse(duration, gap, err) || !check_range(*duration, setting, gap, err))
            return error_wrap(err, "gap %zu", schedule->count);
    }
    return true;
}

static void describe_schedule(struct buf *out, const struct setting *setting)
{
    buf_printf(out, "up to %d gaps of ", SCHEDULE_MAX_GAPS);
    describe_duration(out, setting);
}

const struct setting_type type_schedule = {.parse = parse_schedule, .describe = describe_schedule};

static bool parse_keys(void *field, const struct setting *setting UNUSED, const char *text,
                       struct error *err)
{
    struct vault *vault = field;
    struct span key;

    while (type_next_item(&key, &text, LIST_PUNCTUATION)) {
        if (!vault_add_key(vault, key, err))
            return error_wrap(err, "key %zu", vault->count + 1);
    }
    return true;
}

static void release_keys(void *field)
{
    explicit_bzero(field, sizeof(struct vault));
}

static void describe_keys(struct buf *out, const struct setting *setting UNUSED)
{
    buf_printf(out, "up to %d keys, each %d bytes in base64 or hex", VAULT_MAX_KEYS,
               VAULT_KEY_SIZE);
}

const struct setting_type type_keys = {
    .parse = parse_keys, .release = release_keys, .describe = describe_keys};
