#include "base/metrics.h"

#include <inttypes.h>

static const usec bounds[HISTOGRAM_BOUNDS] = {
    MILLISECOND,      5 * MILLISECOND,   10 * MILLISECOND,  25 * MILLISECOND,
    50 * MILLISECOND, 100 * MILLISECOND, 250 * MILLISECOND, 500 * MILLISECOND,
    SECOND,           5 * SECOND / 2,    5 * SECOND,        10 * SECOND,
    30 * SECOND,      2 * MINUTE,        10 * MINUTE,       HOUR,
};

void histogram_add(struct histogram *histogram, usec duration)
{
    size_t bucket = 0;

    while (bucket < HISTOGRAM_BOUNDS && duration > bounds[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->seconds += (double)MAX(duration, 0) / SECOND;
}

static void introduce(struct buf *out, const char *name, const char *help, const char *type)
{
    buf_printf(out, "# HELP hookd_%s %s\n# TYPE hookd_%s %s\n", name, help, name, type);
}

void metrics_write_gauge(struct buf *out, const char *name, const char *help, double value)
{
    introduce(out, name, help, "gauge");
    buf_printf(out, "hookd_%s %.15g\n", name, value);
}

void metrics_write_counters(struct buf *out, const char *name, const char *help, const char *label,
                            const char *const *values, const uint64_t *counts)
{
    introduce(out, name, help, "counter");
    for (size_t i = 0; values[i]; i++)
        buf_printf(out, "hookd_%s{%s=\"%s\"} %" PRIu64 "\n", name, label, values[i], counts[i]);
}

void metrics_write_histogram(struct buf *out, const char *name, const char *help,
                             const struct histogram *histogram)
{
    uint64_t count = 0;

    introduce(out, name, help, "histogram");
    for (size_t i = 0; i < HISTOGRAM_BOUNDS; i++) {
        count += histogram->counts[i];
        buf_printf(out, "hookd_%s_bucket{le=\"%g\"} %" PRIu64 "\n", name,
                   (double)bounds[i] / SECOND, count);
    }
    count += histogram->counts[HISTOGRAM_BOUNDS];
    buf_printf(out, "hookd_%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, count);
    buf_printf(out, "hookd_%s_sum %.15g\n", name, histogram->seconds);
    buf_printf(out, "hookd_%s_count %" PRIu64 "\n", name, count);
}
