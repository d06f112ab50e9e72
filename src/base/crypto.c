#include "base/crypto.h"

#include <openssl/err.h>
#include <stdio.h>
#include <stdlib.h>

void crypto_check(int result)
{
    if (result > 0)
        return;
    fputs("hookd: OpenSSL failed\n", stderr);
    ERR_print_errors_fp(stderr);
    abort();
}

void crypto_free_buf(struct buf *buf)
{
    if (buf->data)
        explicit_bzero(buf->data, buf->capacity);
    buf_free(buf);
}
