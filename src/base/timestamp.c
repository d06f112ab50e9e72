#include "base/timestamp.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

/* The first and the last microsecond of the years 1 to 9999. */
#define EARLIEST (-62135596800 * SECOND)
#define LATEST (253402300800 * SECOND - 1)

enum {
    LONGEST_QUOTE = 64
};

/* Each take_ function moves `rest` past what it reads. */

static bool take_one_of(struct span *rest, const char *choices)
{
    if (rest->size == 0 || rest->data[0] == '\0' || !strchr(choices, rest->data[0]))
        return false;
    *rest = span_after(*rest, 1);
    return true;
}

static bool starts_with_digit(struct span text)
{
    return text.size > 0 && isdigit((unsigned char)text.data[0]);
}

static bool take_digits(int *out, struct span *rest, int count)
{
    for (*out = 0; count > 0; count--, *rest = span_after(*rest, 1)) {
        if (!starts_with_digit(*rest))
            return false;
        *out = *out * 10 + (rest->data[0] - '0');
    }
    return true;
}

static bool take_date(struct tm *fields, struct span *rest)
{
    bool taken = take_digits(&fields->tm_year, rest, 4) && take_one_of(rest, "-") &&
                 take_digits(&fields->tm_mon, rest, 2) && take_one_of(rest, "-") &&
                 take_digits(&fields->tm_mday, rest, 2);

    fields->tm_year -= 1900;
    fields->tm_mon -= 1;
    return taken;
}

/* Digits finer than a microsecond are dropped. */
static bool take_fraction(usec *out, struct span *rest)
{
    if (!starts_with_digit(*rest))
        return false;
    for (usec worth = SECOND / 10; starts_with_digit(*rest); worth /= 10) {
        *out += (rest->data[0] - '0') * worth;
        *rest = span_after(*rest, 1);
    }
    return true;
}

static bool take_time(struct tm *fields, usec *fraction, struct span *rest)
{
    if (!take_one_of(rest, "Tt ") || !take_digits(&fields->tm_hour, rest, 2) ||
        !take_one_of(rest, ":") || !take_digits(&fields->tm_min, rest, 2))
        return false;
    if (!take_one_of(rest, ":"))
        return true;
    return take_digits(&fields->tm_sec, rest, 2) &&
           (!take_one_of(rest, ".,") || take_fraction(fraction, rest));
}

static bool names_utc(struct span zone)
{
    static const char *const names[] = {"Z", "UTC", "GMT"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (zone.size == strlen(names[i]) && strncasecmp(zone.data, names[i], zone.size) == 0)
            return true;
    }
    return false;
}

static bool read_offset(usec *out, struct span rest)
{
    bool spaced = take_one_of(&rest, " ");
    int hours;
    int minutes = 0;

    *out = 0;
    if (names_utc(rest))
        return true;

    bool west = take_one_of(&rest, "-");
    if (!(west || take_one_of(&rest, "+ ") || spaced) || !take_digits(&hours, &rest, 2))
        return false;
    if ((take_one_of(&rest, ":") || rest.size > 0) && !take_digits(&minutes, &rest, 2))
        return false;
    *out = (hours * HOUR + minutes * MINUTE) * (west ? -1 : 1);
    return rest.size == 0 && hours < 24 && minutes < 60;
}

/* False for a day or a time that the calendar lacks. A leap second becomes the next second. */
static bool to_instant(usec *out, const struct tm *fields)
{
    struct tm day = {
        .tm_year = fields->tm_year, .tm_mon = fields->tm_mon, .tm_mday = fields->tm_mday};

    *out =
        (timegm(&day) + fields->tm_sec) * SECOND + fields->tm_min * MINUTE + fields->tm_hour * HOUR;
    return day.tm_mon == fields->tm_mon && day.tm_mday == fields->tm_mday && fields->tm_hour < 24 &&
           fields->tm_min < 60 && fields->tm_sec <= 60;
}

static bool refuse(struct error *err, struct span text, const char *why)
{
    return error_set(err, ERROR_INVALID, "\"%.*s\" %s", (int)MIN(text.size, LONGEST_QUOTE),
                     text.data ? text.data : "", why);
}

bool timestamp_parse(usec *out, struct span text, struct error *err)
{
    struct span rest = span_trim(text);
    struct tm fields = {0};
    usec fraction = 0;
    usec offset;
    usec time;

    if (!take_date(&fields, &rest) || !take_time(&fields, &fraction, &rest))
        return refuse(err, text, "is not an RFC 3339 time such as 2026-01-02T03:04:05Z");
    if (rest.size == 0)
        return refuse(err, text, "has no time zone; add Z for UTC, or an offset such as +02:00");
    if (!read_offset(&offset, rest))
        return refuse(err, text, "must end with Z for UTC, or with an offset such as +02:00");
    if (!to_instant(&time, &fields))
        return refuse(err, text, "names a day or a time of day that does not exist");
    time += fraction - offset;
    if (time < EARLIEST || time > LATEST)
        return refuse(err, text, "is outside the years 1 to 9999");
    *out = time;
    return true;
}

static struct timestamp_text format(usec time, int digits, usec unit)
{
    struct timestamp_text out;
    struct tm fields;

    time = CLAMP(time, EARLIEST, LATEST);

    usec fraction = (time - EARLIEST) % SECOND;
    time_t seconds = (time - fraction) / SECOND;
    gmtime_r(&seconds, &fields);

    /* strftime() would not pad the year. */
    size_t size = (size_t)snprintf(out.text, sizeof out.text, "%04d", fields.tm_year + 1900);
    size += strftime(out.text + size, sizeof out.text - size, "-%m-%dT%H:%M:%S", &fields);
    snprintf(out.text + size, sizeof out.text - size, ".%0*dZ", digits, (int)(fraction / unit));
    return out;
}

struct timestamp_text timestamp_format(usec time)
{
    return format(time, 3, MILLISECOND);
}

struct timestamp_text timestamp_format_exact(usec time)
{
    return format(time, 6, 1);
}
