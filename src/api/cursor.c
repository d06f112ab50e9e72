#include "api/cursor.h"

#include <openssl/sha.h>

#include "base/encoding.h"

/* The checksum guards no secret: a made-up position shows only what paging would. */
enum {
    CHECKSUM_SIZE = 6
};

void cursor_add(struct buf *out, const char *list, struct span position)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    struct buf bytes = {0};

    buf_add_text(&bytes, list);
    buf_add_span(&bytes, position);
    SHA256((const unsigned char *)bytes.data, bytes.size, digest);
    buf_truncate(&bytes, 0);
    buf_add(&bytes, digest, CHECKSUM_SIZE);
    buf_add_span(&bytes, position);
    base64url_encode(out, buf_span(&bytes));
    buf_free(&bytes);
}

bool cursor_read(struct buf *position, const char *list, struct span cursor)
{
    struct buf bytes = {0};
    struct buf expected = {0};
    bool ok = base64_decode(&bytes, cursor) && bytes.size > CHECKSUM_SIZE;

    if (ok) {
        cursor_add(&expected, list, span_of(bytes.data + CHECKSUM_SIZE));
        ok = span_equal(buf_span(&expected), cursor);
    }
    if (ok)
        buf_add_text(position, bytes.data + CHECKSUM_SIZE);
    buf_free(&bytes);
    buf_free(&expected);
    return ok;
}
