#include "dispatch/message.h"

#include <inttypes.h>
#include <strings.h>

#include "base/encoding.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "policy/headers.h"

void message_add_body(struct buf *body, const struct endpoint *endpoint,
                      const struct payload *payload)
{
    enum {
        USUAL_ENVELOPE_SIZE = 160
    };

    if (endpoint->data_only) {
        buf_add_span(body, payload->data);
        return;
    }
    buf_reserve(body, payload->data.size + strlen(payload->type) + USUAL_ENVELOPE_SIZE);
    buf_add_text(body, "{\"event_id\":\"");
    buf_add_text(body, uuid_format(&payload->event_id).text);
    buf_add_text(body, "\",\"type\":");
    text_add_json(body, span_of(payload->type));
    buf_add_text(body, ",\"timestamp\":\"");
    buf_add_text(body, timestamp_format(payload->timestamp).text);
    buf_add_text(body, "\",\"data\":");
    buf_add_span(body, payload->data);
    buf_add_char(body, '}');
}

/* Starts a header that hookd sends unless the endpoint sets it; false if it does. */
static bool start_default(struct buf *headers, const struct endpoint *endpoint, const char *name)
{
    for (size_t i = 0; i < endpoint->header_count; i++) {
        if (strcasecmp(endpoint->headers[i].name, name) == 0)
            return false;
    }
    buf_add_text(headers, name);
    buf_add_text(headers, ": ");
    return true;
}

static void add_default(struct buf *headers, const struct endpoint *endpoint, const char *name,
                        const char *value)
{
    if (start_default(headers, endpoint, name)) {
        buf_add_text(headers, value);
        buf_add_char(headers, '\n');
    }
}

static void add_own_headers(struct buf *headers, const struct endpoint *endpoint,
                            const struct payload *payload)
{
    struct id_text event_id = uuid_format(&payload->event_id);
    /* An empty key would make all of a receiver's events look alike. */
    const struct header_values values = {payload->type, event_id.text,
                                         payload->idempotency_key ? payload->idempotency_key
                                                                  : event_id.text};

    for (size_t i = 0; i < endpoint->header_count; i++) {
        buf_printf(headers, "%s: ", endpoint->headers[i].name);
        header_expand(headers, endpoint->headers[i].value, &values);
        buf_add_char(headers, '\n');
    }
}

void message_add_headers(struct buf *headers, const struct endpoint *endpoint,
                         const struct url *url, const struct payload *payload,
                         int64_t attempt_number)
{
    const struct delivery_id delivery = {payload->event_id, endpoint->id};
    bool has_body = url == &endpoint->url;

    if (has_body)
        add_default(headers, endpoint, "content-type", "application/json");
    add_default(headers, endpoint, "user-agent", "hookd/" HOOKD_VERSION);
    add_default(headers, endpoint, "idempotency-key", delivery_id_format(&delivery).text);
    buf_printf(headers, "hookd-attempt: %" PRId64 "\n", attempt_number);
    if (url->credentials && start_default(headers, endpoint, "authorization")) {
        buf_add_text(headers, "Basic ");
        base64_encode(headers, span_of(url->credentials));
        buf_add_char(headers, '\n');
    }
    if (endpoint->header_count > 0)
        add_own_headers(headers, endpoint, payload);
    if (has_body && endpoint->send_fingerprint)
        buf_printf(headers, "hookd-fingerprint: %s\n", payload->fingerprint);
}
