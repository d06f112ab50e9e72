#include "dispatch/meters.h"

#include "dispatch/dispatcher.h"

void dispatch_write_metrics(const struct dispatcher *dispatcher, struct buf *out)
{
    const struct meters *meters = &dispatcher->meters;
    const struct fair *slots = &dispatcher->scheduler.fair;

    metrics_write_counters(out, "attempts_total", "Attempts that this daemon has finished.",
                           "outcome", outcome_names, meters->attempts);
    metrics_write_histogram(out, "attempt_duration_seconds", "How long attempts took.",
                            &meters->attempt_duration);
    metrics_write_histogram(out, "time_to_first_attempt_seconds",
                            "From a delivery falling due to the start of its first attempt.",
                            &meters->time_to_first_attempt);
    metrics_write_gauge(out, "in_flight", "Attempts and look-ups that await their answers.",
                        (double)dispatcher->sending.count);
    metrics_write_gauge(out, "in_flight_limit", "max_in_flight, as lowered to fit the descriptors.",
                        slots->capacity);
    metrics_write_gauge(out, "unrecorded_results", "Results that are not yet in the database.",
                        (double)settle_backlog(dispatcher));
    metrics_write_gauge(out, "shards_owned", "Shards of endpoints that this daemon serves, of 64.",
                        __builtin_popcountll(dispatcher->shards.owned));
}
