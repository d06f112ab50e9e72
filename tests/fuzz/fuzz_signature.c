/* A custom signature format that is accepted makes exactly one well-formed header. */
#include "base/text.h"
#include "fuzz.h"
#include "policy/signature.h"

static void fuzz(struct span input)
{
    json_t *format = json_loadb(input.data, input.size, JSON_ALLOW_NUL, NULL);
    struct buf headers = {0};
    struct error err;
    struct signer *signer = format ? signer_new(SIGNATURE_CUSTOM, format, &err) : NULL;
    size_t lines = 0;

    json_decref(format);
    if (!signer)
        return;
    assert(signer_add_secret(signer, "secret", NEVER, &err));
    signer_sign(signer, &headers, "id", 0, span_of("\r\nbody"));
    for (size_t i = 0; i < headers.size; i++) {
        lines += headers.data[i] == '\n';
        assert(headers.data[i] == '\n' || !text_has_control((struct span){headers.data + i, 1}));
    }
    assert(lines == 4);
    buf_free(&headers);
    signer_free(signer);
}
