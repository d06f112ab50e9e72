#include "dispatch/pull/answer.h"

#include "base/mem.h"
#include "base/parsed.h"
#include "base/text.h"
#include "dispatch/send/request.h"
#include "policy/header_object.h"
#include "policy/receipt.h"

/* An entry's ids, and hookd's own headers. */
#define LEAST_ENTRY_SIZE KIB

void answer_entry_set_ready(struct answer_entry *entry, const struct payload *payload)
{
    struct payload without_data = *payload;

    without_data.data = span_of("");
    entry->strings = mem_resize(NULL, payload_strings_size(&without_data), 1);
    entry->payload = payload_copy(&without_data, entry->strings);
}

void answer_entry_free(struct answer_entry *entry)
{
    buf_free(&entry->body);
    free(entry->strings);
}

size_t answer_entry_size(const struct answer_entry *entry, const struct endpoint *endpoint)
{
    return entry->strings ? LEAST_ENTRY_SIZE + endpoint->request_overhead + entry->body.size : 0;
}

/* The attempt is recorded as starting at its claim. Signing with that time lets the history make
 * the same signature again. */
static void add_headers(struct buf *answer, const struct answer_entry *entry,
                        const struct endpoint *endpoint)
{
    const struct request request = {.endpoint = endpoint,
                                    .payload = &entry->payload,
                                    .number = entry->delivery.attempts_made + 1,
                                    .now = entry->delivery.claimed_at};
    struct buf lines = {0};

    request_build_headers(&lines, &request, buf_span(&entry->body));

    json_t *headers = header_object_of(buf_span(&lines));

    parsed_write(answer, headers);
    json_decref(headers);
    buf_free(&lines);
}

void answer_add(struct buf *answer, struct answer_entry *entry, const struct endpoint *endpoint,
                int64_t claim_token)
{
    const struct claimed_delivery *delivery = &entry->delivery;

    if (!entry->strings || answer->size >= ANSWER_BUDGET)
        return;
    buf_add_text(answer, answer->size == 0 ? "{\"data\":[" : ",");
    buf_printf(answer, "{\"delivery_id\":\"%s\",\"receipt\":\"",
               delivery_id_format(&delivery->id).text);
    receipt_format(answer, &(struct pull_receipt){delivery->id, claim_token});
    buf_printf(answer,
               "\",\"guarantee\":\"%s\",\"headers\":", guarantee_names[delivery->guarantee]);
    add_headers(answer, entry, endpoint);
    buf_add_text(answer, ",\"body\":");
    text_add_json(answer, buf_span(&entry->body));
    buf_add_char(answer, '}');
    buf_free(&entry->body);
    entry->written = true;
}

void answer_finish(struct buf *answer)
{
    if (answer->size > 0)
        buf_add_text(answer, "]}");
}
