#include "api/svix/repeats.h"

#include "api/svix/lookup.h"
#include "base/encoding.h"
#include "base/mem.h"

/* A kept answer is the three digits of its status, and then its body. */
enum {
    STATUS_SIZE = 3
};

struct span svix_idempotency_key(const struct svix_exchange *x)
{
    return span_trim(span_of(http_header(x->request->http, "idempotency-key")));
}

static void add_part(struct buf *text, struct span part)
{
    buf_printf(text, "%zu:", part.size);
    buf_add_span(text, part);
}

static bool add_parameter(struct span name, struct span value, void *text)
{
    add_part(text, name);
    add_part(text, value);
    return true;
}

static json_t *secret_of(const struct svix_exchange *x)
{
    const struct http_request *http = x->request->http;
    struct buf text = {0};
    struct buf digest = {0};

    add_part(&text, span_of(http_header(http, "authorization")));
    add_part(&text, svix_idempotency_key(x));
    add_part(&text, span_of(http_path(http)));
    http_each_parameter(http, add_parameter, &text);
    hex_encode_sha256(&digest, buf_span(&text));
    explicit_bzero(text.data, text.size);
    buf_free(&text);

    json_t *secret = mem_check(json_string(buf_text(&digest)));
    buf_free(&digest);
    return secret;
}

/* The work is done, so its answer is sent even if it could not be kept. */
static void on_kept(struct svix_exchange *x, struct span none UNUSED)
{
    svix_send(x);
}

static void keep_answer(struct svix_exchange *x)
{
    json_t *answer = x->status ? json_sprintf("%u%s", x->status, buf_text(&x->answer)) : NULL;

    svix_try(x, OP_ANSWERS_KEEP,
             json_pack("{so sO sO* so*}", "secret", secret_of(x), "claim", x->claim, "tenant",
                       x->tenant, "answer", answer),
             on_kept);
}

static void on_claimed(struct svix_exchange *x, struct span text)
{
    if (x->result->existed) {
        buf_add_span(&x->answer, span_after(text, STATUS_SIZE));
        svix_answer(x, (unsigned)strtoul(text.data, NULL, 10));
        return;
    }
    x->claim = mem_check(json_stringn(text.data, text.size));
    x->before_sending = keep_answer;
    svix_look_up(x);
}

void svix_answer_once(struct svix_exchange *x)
{
    svix_run(x, OP_ANSWERS_CLAIM, json_pack("{so}", "secret", secret_of(x)), on_claimed);
}
