/* Whatever a secret or a header holds, only the request that was signed passes. */
#include "../unit/signature_vectors.h"
#include "base/mem.h"
#include "fuzz.h"
#include "hookd/verify.h"

static enum hookd_result check(const struct hookd_verifier *verifier, const char *timestamp,
                               const char *signature, const char *body)
{
    return hookd_verify(verifier, ID, timestamp, signature, body, strlen(body), SENT_AT);
}

static void fuzz(struct span input)
{
    struct hookd_verifier *verifier = hookd_verifier_new();
    char *text = mem_copy(input.data, input.size);
    char *with_genuine = mem_printf("%s " NEW_V1, text);

    assert(hookd_verifier_add_secret(verifier, NEW_PUBLIC) == HOOKD_OK);
    assert(hookd_verifier_add_secret(verifier, NEW_SECRET) == HOOKD_OK);
    assert(check(verifier, TIMESTAMP, text, "never signed") != HOOKD_OK);
    assert((check(verifier, text, NEW_V1, BODY) == HOOKD_OK) == (strcmp(text, TIMESTAMP) == 0));

    /* Text this short cannot exceed the limit on entries. */
    assert(input.size > 126 || check(verifier, TIMESTAMP, with_genuine, BODY) == HOOKD_OK);

    assert(hookd_verifier_add_secret(verifier, text) != HOOKD_ERROR_INTERNAL);
    hookd_verifier_free(verifier);
    free(with_genuine);
    free(text);
}
