/* routes.c: everything that the API answers, and who may call it.
 *
 * Each route also has a note in openapi/, and a line in docs/api.md. */
#include "api/audit.h"
#include "api/call.h"
#include "api/dashboard.h"
#include "api/deliveries.h"
#include "api/drills.h"
#include "api/endpoints.h"
#include "api/event_types.h"
#include "api/events.h"
#include "api/keys.h"
#include "api/openapi.h"
#include "api/page.h"
#include "api/replays.h"
#include "api/scrape.h"
#include "api/stats.h"
#include "api/status.h"
#include "api/tenants.h"
#include "sql/embedded.h"

const struct field route_captures[] = {
    {"tenant", FIELD_NAME},
    {"type", FIELD_NAME},
    {"event_id", FIELD_UUID},
    {"endpoint_id", FIELD_ID, .prefix = "ep"},
    {"delivery_id", FIELD_DELIVERY_ID},
    {"key_id", FIELD_ID, .prefix = "key"},
    {"replay_id", FIELD_ID, .prefix = "rpl"},
    {"purge_id", FIELD_ID, .prefix = "prg"},
    {"folder", FIELD_NAME},
    {"file", FIELD_NAME},
    {"drill_id", FIELD_ID, .prefix = "drl"},
    {0},
};

/* clang-format off */
const struct route routes[] = {
    /* Routes are tried in order, and this one is by far the busiest. */
    {"POST", "/v1/events", PERMIT_PUBLISH, events_publish,
        .body = event_fields, .body_size = BODY_EVENT, .status = 202},
    {"POST", "/v1/events/batch", PERMIT_PUBLISH, events_publish_batch,
        .body = event_fields, .body_size = BODY_BATCH, .status = 202},
    {"GET", "/v1/events", PERMIT_READ, page_answer,
        .sql = &sql_events_list, .query = event_filters},
    {"GET", "/v1/events/{event_id}", PERMIT_READ, events_get,
        .sql = &sql_events_get},
    {"DELETE", "/v1/events/{event_id}/data", PERMIT_ADMIN, events_erase,
        .sql = &sql_events_erase, .status = 204},

    {"GET", "/v1/event-types", PERMIT_READ, page_answer,
        .sql = &sql_event_types_list, .query = page_fields},
    {"GET", "/v1/event-types/{type}", PERMIT_READ, call_answer_row,
        .sql = &sql_event_types_get},
    {"PUT", "/v1/event-types/{type}", PERMIT_ADMIN_GLOBAL, call_answer_row,
        .sql = &sql_event_types_put, .body = event_type_fields},
    {"DELETE", "/v1/event-types/{type}", PERMIT_ADMIN_GLOBAL, call_answer_nothing,
        .sql = &sql_event_types_delete, .status = 204},

    {"GET", "/v1/tenants", PERMIT_READ, page_answer,
        .sql = &sql_tenants_list, .query = page_fields},
    {"GET", "/v1/tenants/{tenant}", PERMIT_READ, call_answer_row,
        .sql = &sql_tenants_get},
    {"PUT", "/v1/tenants/{tenant}", PERMIT_ADMIN, call_answer_row,
        .sql = &sql_tenants_put, .body = tenant_fields},
    {"DELETE", "/v1/tenants/{tenant}", PERMIT_ADMIN, keys_revoke,
        .sql = &sql_tenants_delete, .status = 204},
    {"POST", "/v1/tenants/{tenant}/portal", PERMIT_ADMIN, keys_create,
        .sql = &sql_keys_create_portal, .body = portal_fields, .status = 201},

    {"POST", "/v1/keys", PERMIT_ADMIN, keys_create,
        .sql = &sql_keys_create, .body = key_fields, .status = 201},
    {"GET", "/v1/keys", PERMIT_ADMIN, page_answer,
        .sql = &sql_keys_list, .query = key_filters},
    {"DELETE", "/v1/keys/{key_id}", PERMIT_ADMIN, keys_revoke,
        .sql = &sql_keys_revoke, .status = 204},
    {"GET", "/v1/whoami", PERMIT_ANY_KEY, keys_whoami},
    {"GET", "/v1/audit", PERMIT_ADMIN, page_answer,
        .sql = &sql_audit_list, .query = audit_filters},

    {"POST", "/v1/endpoints", PERMIT_MANAGE, endpoints_create,
        .sql = &sql_endpoints_create, .body = endpoint_create_fields, .status = 201},
    {"GET", "/v1/endpoints", PERMIT_READ, page_answer,
        .sql = &sql_endpoints_list, .query = endpoint_filters},
    {"GET", "/v1/endpoints/{endpoint_id}", PERMIT_READ, call_answer_row,
        .sql = &sql_endpoints_get},
    {"PATCH", "/v1/endpoints/{endpoint_id}", PERMIT_MANAGE, endpoints_update,
        .sql = &sql_endpoints_update, .body = endpoint_update_fields},
    {"DELETE", "/v1/endpoints/{endpoint_id}", PERMIT_MANAGE, call_answer_nothing,
        .sql = &sql_endpoints_delete, .status = 204},
    {"GET", "/v1/endpoints/{endpoint_id}/secret", PERMIT_MANAGE, endpoints_get_secret,
        .sql = &sql_endpoints_get_secret},
    {"POST", "/v1/endpoints/{endpoint_id}/secret/rotate", PERMIT_MANAGE, endpoints_rotate_secret,
        .sql = &sql_endpoints_rotate_secret, .body = endpoint_rotate_fields},
    {"POST", "/v1/endpoints/{endpoint_id}/test", PERMIT_MANAGE, endpoints_test,
        .sql = &sql_endpoints_test, .body = endpoint_test_fields, .body_size = BODY_EVENT,
        .status = 202},

    {"GET", "/v1/deliveries", PERMIT_READ, page_answer,
        .sql = &sql_deliveries_list, .query = delivery_filters},
    {"GET", "/v1/deliveries/{delivery_id}", PERMIT_READ, call_answer_row,
        .sql = &sql_deliveries_get},
    {"POST", "/v1/deliveries/{delivery_id}/resend", PERMIT_MANAGE, call_answer_row,
        .sql = &sql_deliveries_resend, .then = &sql_deliveries_get, .body = resend_fields,
        .status = 202},
    {"POST", "/v1/deliveries/{delivery_id}/cancel", PERMIT_MANAGE, call_answer_row,
        .sql = &sql_deliveries_cancel, .then = &sql_deliveries_get},
    {"POST", "/v1/deliveries/{delivery_id}/resolve", PERMIT_MANAGE, call_answer_row,
        .sql = &sql_deliveries_resolve, .then = &sql_deliveries_get, .body = resolve_fields},
    {"GET", "/v1/deliveries/{delivery_id}/verdict", PERMIT_READ, call_answer_row,
        .sql = &sql_deliveries_verdict},
    {"GET", "/v1/attempts", PERMIT_READ, page_answer,
        .sql = &sql_attempts_list, .query = attempt_filters},
    {"GET", "/v1/dead-letters", PERMIT_READ, deliveries_list_dead,
        .sql = &sql_deliveries_list, .query = dead_letter_filters},

    {"POST", "/v1/replays", PERMIT_MANAGE, replays_create,
        .sql = &sql_replays_create, .body = replay_fields, .status = 202},
    {"GET", "/v1/replays", PERMIT_READ, replays_list,
        .sql = &sql_replays_list, .query = replay_filters},
    {"GET", "/v1/replays/{replay_id}", PERMIT_READ, call_answer_row,
        .sql = &sql_replays_get},
    {"DELETE", "/v1/replays/{replay_id}", PERMIT_MANAGE, call_answer_row,
        .sql = &sql_replays_cancel, .then = &sql_replays_get},
    {"POST", "/v1/purges", PERMIT_MANAGE, purges_create,
        .sql = &sql_replays_create, .body = purge_fields, .status = 202},
    {"GET", "/v1/purges", PERMIT_READ, purges_list,
        .sql = &sql_replays_list, .query = replay_filters},
    {"GET", "/v1/purges/{purge_id}", PERMIT_READ, call_answer_row,
        .sql = &sql_replays_get},
    {"DELETE", "/v1/purges/{purge_id}", PERMIT_MANAGE, call_answer_row,
        .sql = &sql_replays_cancel, .then = &sql_replays_get},

    {"POST", "/v1/endpoints/{endpoint_id}/drills", PERMIT_MANAGE, drills_create,
        .sql = &sql_drills_create, .then = &sql_drills_get, .body = drill_fields,
        .body_size = BODY_EVENT, .status = 202},
    {"GET", "/v1/endpoints/{endpoint_id}/drills", PERMIT_READ, page_answer,
        .sql = &sql_drills_list, .query = page_fields},
    {"GET", "/v1/drills/{drill_id}", PERMIT_READ, drills_get,
        .sql = &sql_drills_get},

    {"GET", "/v1/status", PERMIT_READ_GLOBAL, call_answer_row,
        .sql = &sql_status_get},
    {"GET", "/v1/stats", PERMIT_READ, call_answer_row,
        .sql = &sql_rollups_overview, .query = overview_filters},
    {"GET", "/v1/endpoints/{endpoint_id}/stats", PERMIT_READ, call_answer_row,
        .sql = &sql_rollups_endpoint, .query = stats_filters},

    {"GET", "/", PERMIT_ANYONE, dashboard_serve,
        .offline = true},
    {"GET", "/dashboard/{folder}/{file}", PERMIT_ANYONE, dashboard_serve,
        .offline = true},
    {"GET", "/metrics", PERMIT_READ_GLOBAL, scrape_answer,
        .sql = &sql_metrics_gauges, .offline = true},
    {"GET", "/healthz", PERMIT_ANYONE, status_alive,
        .offline = true},
    {"GET", "/readyz", PERMIT_ANYONE, status_ready,
        .sql = &sql_session_ready},
    {"GET", "/openapi.json", PERMIT_ANYONE, openapi_serve,
        .offline = true},
    {0},
};
/* clang-format on */
