/* endpoint.h: one version of an endpoint, ready to send to, and its stored health. */
#pragma once

#include "base/url.h"
#include "db/call.h"
#include "db/result.h"
#include "policy/signature.h"
#include "policy/throttle.h"
#include "policy/vault.h"

enum endpoint_status {
    ENDPOINT_ACTIVE,
    ENDPOINT_PAUSED,
    ENDPOINT_DISABLED,
    ENDPOINT_DELETED
};

/* Never changed once read, and shared by counting references. */
struct endpoint {
    unsigned references;
    int64_t id;
    int64_t version;
    char *tenant;
    enum endpoint_status status;
    usec timeout; /* these three are 0 where the endpoint sets none */
    unsigned max_concurrency;
    double rate_limit;
    bool data_only;
    bool send_fingerprint;

    /* The rest is set only if `usable`: the endpoint is active, and its secrets could be opened. */
    bool usable;
    struct url url;
    struct url reconcile_url; /* zeroed for none */
    struct endpoint_header {
        char *name;
        char *value; /* with its placeholders */
    } * headers;
    size_t header_count;
    struct signer *signer;
};

struct stored_health {
    int64_t epoch;
    struct health health;
};

/* Reads a row of sql_endpoints_load. Logs why if an active endpoint is not usable. */
struct endpoint *endpoint_read(struct stored_health *health, struct db_rows *row,
                               const struct vault *vault);

struct endpoint *endpoint_hold(struct endpoint *endpoint);
void endpoint_release(struct endpoint *endpoint); /* accepts NULL */

/* The arguments of sql_health_save. */
struct health_columns {
    struct db_argument *endpoint_ids, *epochs, *failures, *distress, *failing_since;
    struct db_argument *last_successes, *last_errors, *probe_gaps, *next_probes, *holds;
    struct db_argument *ended_since, *ended_errors;
};

/* What has happened since an endpoint's health was last stored. Zeroed is nothing. */
struct health_news {
    char *last_error;
    /* An outage that was worth an alert, and is already over. */
    usec ended_since;
    char *ended_error;
};

void health_news_clear(struct health_news *news);

struct health_columns health_add_save(struct db_call *call, unsigned alert_after_failures);
void health_add_row(const struct health_columns *columns, int64_t endpoint_id,
                    const struct stored_health *stored, const struct health_news *news);
