#include "api/status.h"

#include "api/call.h"

void status_alive(struct call *call)
{
    struct buf json = {0};

    buf_add_text(&json, "{\"status\":\"ok\"}");
    call_reply(call, 0, &json);
}

static void on_probed(const struct db_result *result, void *arg)
{
    struct api *api = arg;
    struct error err;

    error_set(&err, ERROR_UNAVAILABLE, "%s", result->error.detail);
    for (struct call *call; (call = LIST_TAKE(&api->probes, struct call, link));) {
        if (db_committed(result))
            status_alive(call);
        else
            call_fail(call, &err);
    }
}

/* This needs no key, so any number of callers must take only one place in the database's queue. */
void status_ready(struct call *call)
{
    struct api *api = call->api;

    list_append(&api->probes, &call->link);
    if (api->probes.count == 1)
        db_submit(api->db, call_prepare(call, call->route->sql), on_probed, api);
}
