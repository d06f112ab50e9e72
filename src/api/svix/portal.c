#include "api/svix/portal.h"

#include "api/svix/applications.h"
#include "api/svix/errors.h"
#include "api/svix/input.h"
#include "api/svix/json.h"
#include "api/svix/serve.h"
#include "base/mem.h"
#include "base/parsed.h"

#define LONGEST_LIFE (365 * DAY / SECOND)
#define USUAL_LIFE (7 * DAY / SECOND)

static const struct field access_fields[] = {
    {"application", FIELD_JSON},
    {"expiry", FIELD_INTEGER, .min = 1, .max = LONGEST_LIFE},
    {"readOnly", FIELD_BOOLEAN},
    {"capabilities", FIELD_NAME, .max_items = 100},
    {"featureFlags", FIELD_NAME, .max_items = 100, .may_be_empty = true},
    {"sessionId", FIELD_KEY},
    {0},
};

static const struct field expiry_fields[] = {
    {"expiry", FIELD_INTEGER, .max = LONGEST_LIFE},
    {"sessionIds", FIELD_KEY, .max_items = 1000, .may_be_empty = true},
    {0},
};

static size_t count_of(const json_t *capabilities, const char *name)
{
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(capabilities); i++)
        count += strcmp(json_string_value(json_array_get(capabilities, i)), name) == 0;
    return count;
}

/* A link of hookd's reads, or does everything. Anything between would get more or less than it
 * asked for. */
static bool check_access(struct svix_exchange *x, struct error *err)
{
    const json_t *capabilities = parsed_member(x->body, "capabilities");

    if (capabilities && count_of(capabilities, "ViewBase") == json_array_size(capabilities)) {
        json_object_set_new(x->body, "readOnly", json_true());
    } else if (capabilities && (count_of(capabilities, "ManageEndpoint") == 0 ||
                                count_of(capabilities, "CreateAttempts") == 0)) {
        return error_invalid_field(err, "capabilities",
                                   "hookd supports ViewBase alone, or a list that has both "
                                   "ManageEndpoint and CreateAttempts");
    }
    return svix_check_brought_application(x, err);
}

static void answer_access(struct svix_exchange *x, struct span row)
{
    static const struct svix_view view[] = {{"url"}, {"token"}, {0}};

    svix_add_object(&x->answer, row, view);
    svix_answer(x, 200);
}

static void make_link(struct svix_exchange *x, struct span application)
{
    json_t *arguments =
        mem_check(json_pack("{so so}", "tenant", svix_member_value(application, "tenant"), "ttl",
                            svix_seconds_new(x->body, "expiry", USUAL_LIFE)));

    svix_copy(arguments, "read_only", x->body, "readOnly");
    svix_copy(arguments, "feature_flags", x->body, "featureFlags");
    svix_copy(arguments, "session_id", x->body, "sessionId");
    svix_run(x, OP_PORTAL_SESSIONS_CREATE, arguments, answer_access);
}

static void open_portal(struct svix_exchange *x, struct span application)
{
    if (application.data)
        make_link(x, application);
    else
        svix_make_brought_application(x, make_link);
}

static void expire_all(struct svix_exchange *x, struct span application UNUSED)
{
    json_t *arguments = svix_scope_new(x);

    json_object_set_new(arguments, "grace", svix_seconds_new(x->body, "expiry", 0));
    svix_copy(arguments, "session_ids", x->body, "sessionIds");
    svix_run(x, OP_PORTAL_SESSIONS_EXPIRE, arguments, svix_answer_nothing);
}

static void log_out(struct svix_exchange *x, struct span none UNUSED)
{
    svix_run(x, OP_PORTAL_SESSIONS_END_OWN, json_object(), svix_answer_nothing);
}

const struct svix_action svix_open_portal = {SVIX_FORMAT, open_portal, access_fields,
                                             .check = check_access, .makes_application = true};
const struct svix_action svix_expire_all = {SVIX_FORMAT, expire_all, expiry_fields};
const struct svix_action svix_log_out = {SVIX_FORMAT, log_out};
