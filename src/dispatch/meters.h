/* meters.h: what the dispatcher counts, for dispatch_write_metrics(). */
#pragma once

#include "base/metrics.h"
#include "policy/outcome.h"

struct meters {
    uint64_t attempts[OUTCOME_UNCERTAIN + 1];
    struct histogram attempt_duration;
    struct histogram time_to_first_attempt;
};
