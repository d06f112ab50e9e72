#include "api/access.h"

#include <openssl/crypto.h>
#include <strings.h>

#include "api/call.h"

static struct span bearer_key(const struct http_request *request)
{
    struct span header = span_of(http_header(request, "authorization"));
    const size_t scheme_size = strlen("bearer ");

    if (header.size < scheme_size || strncasecmp(header.data, "bearer ", scheme_size) != 0)
        return span_of(NULL);
    return span_trim(span_after(header, scheme_size));
}

static bool is_admin_key(const struct api *api, struct span key)
{
    struct span expected = span_of(api->config->admin_key);

    return expected.data && key.size == expected.size &&
           CRYPTO_memcmp(key.data, expected.data, key.size) == 0;
}

bool access_admit(struct call *call, struct error *err)
{
    if (call->route->needs == PERMIT_ANYONE)
        return true;

    struct span key = bearer_key(call->request);
    if (!key.data)
        return error_set(err, ERROR_UNAUTHORIZED, "send a key, as \"Authorization: Bearer KEY\"");
    if (!is_admin_key(call->api, key))
        return error_set(err, ERROR_UNAUTHORIZED, "the key is not valid");
    call->principal.permissions = PERMIT_READ | PERMIT_PUBLISH | PERMIT_MANAGE | PERMIT_ADMIN;
    return true;
}
