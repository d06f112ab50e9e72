/* Any bytes survive each encoding, and a decode that fails appends nothing. */
#include "base/encoding.h"
#include "fuzz.h"

static void check(void (*encode)(struct buf *, struct span),
                  bool (*decode)(struct buf *, struct span), struct span input)
{
    struct buf text = {0};
    struct buf bytes = {0};

    assert(decode(&bytes, input) || bytes.size == 0);
    buf_truncate(&bytes, 0);
    encode(&text, input);
    assert(decode(&bytes, buf_span(&text)) && span_equal(buf_span(&bytes), input));
    buf_free(&text);
    buf_free(&bytes);
}

static void fuzz(struct span input)
{
    check(base64_encode, base64_decode, input);
    check(base64url_encode, base64_decode, input);
    check(hex_encode, hex_decode, input);
}
