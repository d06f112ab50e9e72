#include "api/svix/operational.h"

#include "api/svix/errors.h"
#include "api/svix/input.h"
#include "api/svix/json.h"
#include "base/mem.h"
#include "base/parsed.h"
#include "fields/event.h"

static const struct {
    const char *in_svix, *in_hookd;
} types[] = {
    {"endpoint.disabled", "endpoint.disabled"},
    {"message.attempt.exhausted", "delivery.dead"},
    {"message.attempt.failing", "endpoint.failing"},
    {"message.attempt.recovered", "endpoint.recovered"},
};

/* NULL if the type has no counterpart. */
static const char *translate(const json_t *type, bool to_svix)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(json_string_value(type), to_svix ? types[i].in_hookd : types[i].in_svix) == 0)
            return to_svix ? types[i].in_svix : types[i].in_hookd;
    }
    return NULL;
}

bool svix_is_operational_route(const struct svix_exchange *x)
{
    return span_starts_with(span_of(x->request->route->path), "/api/v1/operational-webhook/");
}

void svix_imply_application(struct svix_exchange *x)
{
    if (svix_is_operational_route(x))
        json_object_set_new(x->path, "app_id", json_string(RESERVED_TENANT));
}

bool svix_is_operational(const struct svix_exchange *x)
{
    return span_is(svix_given_text(x->path, "app_id"), RESERVED_TENANT);
}

bool svix_check_operational(struct svix_exchange *x, struct error *err)
{
    json_t *wanted = json_object_get(x->body, "eventTypes");

    if (parsed_member(x->body, "channels"))
        return error_invalid_field(err, "channels", "operational webhooks have no channels");
    for (size_t i = 0; i < json_array_size(wanted); i++) {
        const char *type = translate(json_array_get(wanted, i), false);

        if (!type) {
            return error_invalid_field(err, "eventTypes",
                                       "hookd does not send %s; it sends endpoint.disabled, and "
                                       "message.attempt.failing, .recovered and .exhausted",
                                       json_string_value(json_array_get(wanted, i)));
        }
        json_array_set_new(wanted, i, json_string(type));
    }
    return true;
}

void svix_add_operational_shape(json_t *arguments)
{
    json_object_update_new(arguments, mem_check(json_pack("{ss ss ss}", "format", "template",
                                                          "template", "\"{/svix}\"", "filter",
                                                          "{\"/svix\": {\"exists\": true}}")));
}

void svix_add_event_types(struct buf *out, struct span given, struct span row)
{
    if (!given.data || !svix_member_is(row, "tenant", "\"" RESERVED_TENANT "\"")) {
        buf_add_span(out, given.data ? given : span_of("null"));
        return;
    }

    json_t *shown = svix_member_value(row, "event_types");
    for (size_t i = 0; i < json_array_size(shown); i++) {
        const char *type = translate(json_array_get(shown, i), true);

        if (type)
            json_array_set_new(shown, i, json_string(type));
    }
    svix_add_value(out, shown, false);
    json_decref(shown);
}
