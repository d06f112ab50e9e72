#include "cli/publish/batch.h"

#include <stdio.h>

#include "base/scan.h"
#include "base/text.h"
#include "cli/progress.h"

/* Well below the API's limit, so that a busy database still commits it in good time. */
enum {
    USUAL_SIZE = 4 * MIB
};

static void add_default(struct buf *body, struct span event, const char *name, const char *value)
{
    bool empty = span_trim(span_after(event, 1)).size == 1;

    if (value && !empty && !scan_find_member(event, name).data) {
        buf_printf(body, "\"%s\":", name);
        text_add_json(body, span_of(value));
        buf_add_char(body, ',');
    }
}

bool batch_add(struct batch *batch, struct span event, struct origin origin, struct error *err)
{
    struct span key = scan_find_member(event, "idempotency_key");

    if ((batch->count == COUNT_OF(batch->items) || batch->body.size + event.size > USUAL_SIZE) &&
        !batch_send(batch, err))
        return false;
    buf_add_char(&batch->body, '{');
    add_default(&batch->body, event, "tenant", batch->tenant);
    add_default(&batch->body, event, "type", batch->type);
    add_default(&batch->body, event, "ordering_key", batch->ordering_key);
    buf_add_span(&batch->body, span_after(event, 1));
    buf_add_char(&batch->body, '\n');
    batch->items[batch->count++] =
        (struct batch_item){origin, batch->body.size, key.data && scan_type_of(key) == SCAN_STRING};
    return true;
}

static void read_receipts(struct batch *batch, const json_t *receipts)
{
    progress_clear();
    for (size_t i = 0; i < batch->count; i++) {
        const json_t *receipt = json_array_get(receipts, i);

        batch->accepted++;
        if (json_is_true(json_object_get(receipt, "duplicate")))
            batch->duplicates++;
        else
            batch->deliveries += (size_t)client_number(receipt, "deliveries");
        if (batch->print_receipts)
            client_print_json(receipt);
    }
    fflush(stdout);
    progress_show("Accepted %zu...", batch->accepted);
}

static bool post(struct batch *batch, struct error *err)
{
    struct client_request request = {
        "POST", "/v1/events/batch", {batch->body.data, batch->items[batch->count - 1].end}, true};

    for (size_t i = 0; i < batch->count; i++)
        request.repeatable &= batch->items[i].keyed;

    json_t *reply = client_call(batch->client, &request, err);
    const json_t *receipts = json_object_get(reply, "data");
    bool accepted = json_array_size(receipts) == batch->count;
    if (accepted)
        read_receipts(batch, receipts);
    else if (reply)
        error_set(err, ERROR_MALFORMED, "the answer holds no receipts; is --url right?");
    json_decref(reply);
    return accepted;
}

/* Says where in the input the event is, instead of where in the batch. */
static void locate(struct error *err, const struct batch *batch)
{
    const struct origin *origin = &batch->items[err->index].origin;
    char place[32];
    size_t size = (size_t)snprintf(place, sizeof place, "event %ld: ", err->index);

    if (strncmp(err->detail, place, size) == 0)
        memmove(err->detail, err->detail + size, strlen(err->detail + size) + 1);
    error_wrap(err, "%s:%zu", origin->file, origin->line);
}

bool batch_send(struct batch *batch, struct error *err)
{
    /* A batch is refused whole, so the events before the one at fault go again without it. */
    while (batch->count > 0 && !post(batch, err)) {
        batch->failed = true;
        if (err->index < 0 || (size_t)err->index >= batch->count)
            return false;
        locate(err, batch);
        batch->count = (size_t)err->index;
    }
    batch->count = 0;
    buf_truncate(&batch->body, 0);
    return !batch->failed;
}

void batch_free(struct batch *batch)
{
    buf_free(&batch->body);
}
