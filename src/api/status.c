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
    struct call *call = arg;
    struct error err;

    if (db_committed(result)) {
        status_alive(call);
        return;
    }
    error_set(&err, ERROR_UNAVAILABLE, "%s", result->error.detail);
    call_fail(call, &err);
}

void status_ready(struct call *call)
{
    db_submit(call->api->db, call_prepare(call, call->route->sql), on_probed, call);
}
