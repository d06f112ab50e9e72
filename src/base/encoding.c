#include "base/encoding.h"

#include <assert.h>
#include <ctype.h>
#include <curl/curl.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "base/crypto.h"
#include "base/mem.h"

/* Base64 writes each group of three bytes as four digits. */
enum {
    GROUP_BYTES = 3,
    GROUP_DIGITS = 4
};

void base64_encode(struct buf *out, struct span bytes)
{
    assert(bytes.size < INT_MAX / 2);

    char *text = buf_reserve(out, (bytes.size / GROUP_BYTES + 1) * GROUP_DIGITS);
    int size = EVP_EncodeBlock((uint8_t *)text, (const uint8_t *)bytes.data, (int)bytes.size);
    buf_commit(out, (size_t)size);
}

void base64url_encode(struct buf *out, struct span bytes)
{
    size_t start = out->size;

    base64_encode(out, bytes);
    for (size_t i = start; i < out->size; i++) {
        if (out->data[i] == '+')
            out->data[i] = '-';
        else if (out->data[i] == '/')
            out->data[i] = '_';
        else if (out->data[i] == '=')
            buf_truncate(out, i);
    }
}

/* The digit as the standard alphabet has it; 0 for what is in neither. */
static uint8_t standard_digit(char c)
{
    if (c == '-' || c == '+')
        return '+';
    if (c == '_' || c == '/')
        return '/';
    return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ? c : 0;
}

static struct span without_padding(struct span text)
{
    if (text.size > 0 && text.size % GROUP_DIGITS == 0 && text.data[text.size - 1] == '=')
        text.size -= text.data[text.size - 2] == '=' ? 2 : 1;
    return text;
}

bool base64_decode(struct buf *out, struct span text)
{
    /* OpenSSL alone would let white space and misplaced padding through. */
    text = without_padding(text);
    if (text.size % GROUP_DIGITS == 1)
        return false;
    for (size_t i = 0; i < text.size; i++) {
        if (!standard_digit(text.data[i]))
            return false;
    }

    /* Reserved at once, so that growing leaves no copy of a secret behind. */
    buf_reserve(out, (text.size / GROUP_DIGITS + 1) * GROUP_BYTES);
    for (size_t at = 0; at < text.size; at += GROUP_DIGITS) {
        uint8_t group[GROUP_DIGITS] = {'A', 'A', 'A', 'A'};
        size_t count = MIN(text.size - at, GROUP_DIGITS);

        for (size_t i = 0; i < count; i++)
            group[i] = standard_digit(text.data[at + i]);
        EVP_DecodeBlock((uint8_t *)buf_reserve(out, GROUP_BYTES), group, GROUP_DIGITS);
        buf_commit(out, count - 1);
    }
    return true;
}

char *hex_write(char *out, const void *bytes, size_t size)
{
    crypto_check(OPENSSL_buf2hexstr_ex(out, 2 * size + 1, NULL, bytes, size, '\0'));
    for (; *out; out++)
        *out = (char)tolower((unsigned char)*out);
    return out;
}

void hex_encode(struct buf *out, struct span bytes)
{
    hex_write(buf_reserve(out, 2 * bytes.size + 1), bytes.data, bytes.size);
    buf_commit(out, 2 * bytes.size);
}

void hex_encode_sha256(struct buf *out, struct span bytes)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];

    SHA256((const unsigned char *)bytes.data, bytes.size, digest);
    hex_encode(out, (struct span){(const char *)digest, sizeof digest});
}

/* OpenSSL's call for a whole string would need a terminated copy of what may be a secret. It would
 * also leave a failure in the queue of errors that TLS reads. */
bool hex_decode(struct buf *out, struct span text)
{
    size_t start = out->size;

    if (text.size % 2 != 0)
        return false;
    buf_reserve(out, text.size / 2);
    for (size_t i = 0; i < text.size; i += 2) {
        int high = OPENSSL_hexchar2int((uint8_t)text.data[i]);
        int low = OPENSSL_hexchar2int((uint8_t)text.data[i + 1]);

        if (high < 0 || low < 0) {
            buf_truncate(out, start);
            return false;
        }
        buf_add_char(out, (char)(high << 4 | low));
    }
    return true;
}

void percent_encode(struct buf *out, struct span bytes)
{
    /* libcurl takes a length of 0 for a string that ends with a NUL. */
    char *encoded =
        mem_check(curl_easy_escape(NULL, bytes.size > 0 ? bytes.data : "", (int)bytes.size));

    buf_add_text(out, encoded);
    explicit_bzero(encoded, strlen(encoded)); /* it may be a secret */
    curl_free(encoded);
}
