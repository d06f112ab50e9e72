/* metrics.h: Prometheus's text format, and histograms. A counter is a uint64_t in its owner. */
#pragma once

#include "base/buf.h"
#include "base/clock.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

enum {
    HISTOGRAM_BOUNDS = 16
};

/* Of durations, from a millisecond to an hour. Zeroed is empty. */
struct histogram {
    uint64_t counts[HISTOGRAM_BOUNDS + 1]; /* not cumulative; the last is for all above */
    double seconds;
};

/* A negative duration counts as zero. */
void histogram_add(struct histogram *histogram, usec duration);

/* Each appends one whole metric. Names get the prefix "hookd_". Nothing is escaped, so every text
 * must be a constant, which also keeps the number of series bounded. */
void metrics_write_gauge(struct buf *out, const char *name, const char *help, double value);
void metrics_write_histogram(struct buf *out, const char *name, const char *help,
                             const struct histogram *histogram);

/* A counter for each of the label's `values`, which end with NULL. */
void metrics_write_counters(struct buf *out, const char *name, const char *help, const char *label,
                            const char *const *values, const uint64_t *counts);
