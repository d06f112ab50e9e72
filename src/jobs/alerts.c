#include "jobs/alerts.h"

#include "base/quantity.h"
#include "sql/embedded.h"

enum {
    BATCH_SIZE = 500
};

void alerts_raise(struct job *job)
{
    const struct config *config = job->config;
    struct db_call *call = db_call_new(&sql_alerts_raise);

    db_bind_int(call, "most", BATCH_SIZE);
    db_bind_bool(call, "mail", config->smtp_url != NULL);
    if (config->disable_after != NEVER)
        db_bind_text(call, "disable_after", duration_format(config->disable_after).text);
    db_bind_text(call, "link", config->public_url);
    job_run(job, call);
}

void alerts_watch(struct job *job)
{
    const struct config *config = job->config;
    struct db_call *call = db_call_new(&sql_alerts_watch);

    db_bind_int(call, "most", BATCH_SIZE);
    db_bind_int(call, "alert_after_failures", config->alert_after_failures);
    if (config->alert_after != NEVER)
        db_bind_duration(call, "alert_after", config->alert_after);
    if (config->disable_after != NEVER)
        db_bind_duration(call, "disable_after", config->disable_after);
    job_keep_up_with(job, MIN(config->alert_after, config->disable_after));
    job_run(job, call);
}
