#include "hookd/verify.h"

const char *hookd_strerror(enum hookd_result result)
{
    switch (result) {
    case HOOKD_OK:
        return "no error";
    case HOOKD_ERROR_INTERNAL:
        return "out of memory, or OpenSSL failed";
    case HOOKD_ERROR_SECRET_FORMAT:
        return "the secret is neither whsec_ with 24 to 64 bytes in base64, nor whpk_ with 32";
    case HOOKD_ERROR_NO_SECRET:
        return "no secret was given";
    case HOOKD_ERROR_NO_ID:
        return "the webhook-id header is missing";
    case HOOKD_ERROR_NO_TIMESTAMP:
        return "the webhook-timestamp header is missing";
    case HOOKD_ERROR_NO_SIGNATURE:
        return "the webhook-signature header is missing";
    case HOOKD_ERROR_TIMESTAMP_FORMAT:
        return "the webhook-timestamp header is not a number of seconds";
    case HOOKD_ERROR_SIGNATURE_FORMAT:
        return "the webhook-signature header is malformed, or is for another kind of secret";
    case HOOKD_ERROR_MISMATCH:
        return "the signature does not match: the secret is wrong, or the request was changed";
    case HOOKD_ERROR_TOO_OLD:
        return "the timestamp is too old: the request is a replay, or a clock is wrong";
    case HOOKD_ERROR_TOO_NEW:
        return "the timestamp is in the future: a clock is wrong";
    case HOOKD_RESULT_RESERVED:
        break;
    }
    return "unknown result";
}
