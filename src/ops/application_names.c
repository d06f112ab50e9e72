#include "ops/application_names.h"

#include "base/mem.h"
#include "base/parsed.h"
#include "ops/call.h"
#include "sql/embedded.h"

#define TRUSTED_FOR SECOND

struct application_names {
    struct db *db;
    json_t *tenants; /* by the application's id or uid; all are dropped together */
    usec trusted_until;
    bool overtaken; /* the look-up under way began before the last change */
    struct list asking, waiting;
};

const struct field application_name_fields[] = {
    {"application", FIELD_NAME, .required = true},
    {0},
};

struct application_names *application_names_new(struct event_base *loop, const char *database_url)
{
    struct application_names *names = NEW(struct application_names);

    names->db = db_new(loop, &(struct db_options){.url = database_url,
                                                  .purpose = "applications",
                                                  .connections = 1,
                                                  .deadline = 5 * SECOND,
                                                  .fixed_plans = true});
    names->tenants = mem_check(json_object());
    return names;
}

void application_names_free(struct application_names *names)
{
    db_free(names->db);
    json_decref(names->tenants);
    free(names);
}

void application_names_forget(struct application_names *names)
{
    json_object_clear(names->tenants);
    names->overtaken = true;
}

static const char *tenant_in(const json_t *tenants, const struct op_call *call)
{
    return parsed_text(tenants, op_text(call, "application"));
}

static void finish(struct op_call *call, const char *tenant)
{
    struct op_result shown = {0};
    struct error err;

    if (tenant && access_sees(&call->caller, tenant)) {
        buf_add_text(&shown.body, tenant);
        op_finish(call, &shown);
    } else {
        op_refuse_object(&err);
        op_fail(call, &err);
    }
}

static db_done on_found;

static void look_up(struct application_names *names)
{
    struct db_call *query = db_call_new(&sql_applications_tenants);
    struct db_argument *wanted = db_bind_array(query, "names", DB_TEXT);

    LIST_EACH (call, &names->waiting, struct op_call, link) {
        db_add_text(wanted, op_text(call, "application"));
        list_move(&names->asking, &call->link);
    }
    names->overtaken = false;
    db_submit(names->db, query, on_found, names);
}

static void answer_calls(struct application_names *names, struct db_rows rows)
{
    json_t *found = mem_check(json_object());
    struct list answered = {0};

    while (db_next(&rows)) {
        const char *name = db_read_text(&rows);
        const char *tenant = db_read_text(&rows);

        if (tenant)
            json_object_set_new_nocheck(found, name, json_string_nocheck(tenant));
    }
    if (!names->overtaken)
        json_object_update(names->tenants, found);
    LIST_EACH (call, &names->asking, struct op_call, link)
        list_move(&answered, &call->link);
    if (names->waiting.count > 0)
        look_up(names);
    for (struct op_call *call; (call = LIST_TAKE(&answered, struct op_call, link));)
        finish(call, tenant_in(found, call));
    json_decref(found);
}

/* A failure ends the calls that wait too, since the pool may be closing. */
static void on_found(const struct db_result *result, void *arg)
{
    struct application_names *names = arg;

    if (db_committed(result)) {
        answer_calls(names, db_last_rows(result));
        return;
    }
    LIST_EACH (call, &names->waiting, struct op_call, link)
        list_move(&names->asking, &call->link);
    for (struct op_call *call; (call = LIST_TAKE(&names->asking, struct op_call, link));)
        op_fail(call, &result->error);
}

void application_names_resolve(struct op_call *call)
{
    struct application_names *names = call->services->application_names;
    usec now = clock_monotonic();

    if (now >= names->trusted_until) {
        json_object_clear(names->tenants);
        names->trusted_until = now + TRUSTED_FOR;
    }

    const char *tenant = tenant_in(names->tenants, call);
    if (tenant) {
        finish(call, tenant);
        return;
    }
    list_append(&names->waiting, &call->link);
    if (names->asking.count == 0)
        look_up(names);
}
