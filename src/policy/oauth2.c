#include "policy/oauth2.h"

#include <assert.h>
#include <strings.h>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/mem.h"
#include "base/scan.h"
#include "base/text.h"
#include "policy/echo.h"

/* A token is given up this long before it expires, or after three quarters of a short life. */
#define EXPIRY_MARGIN (30 * SECOND)

struct oauth2_client *oauth2_client_copy(const struct oauth2_client *client)
{
    struct oauth2_client *copy = NEW(struct oauth2_client);
    struct error ignored;

    *copy = (struct oauth2_client){.id = mem_strdup(client->id),
                                   .secret = mem_strdup(client->secret),
                                   .scope = mem_strdup(client->scope),
                                   .audience = mem_strdup(client->audience),
                                   .posts_secret = client->posts_secret};

    bool parsed = url_parse(&copy->token_url, span_of(client->token_url.text), &ignored);
    assert(parsed);
    return copy;
}

size_t oauth2_client_size(const struct oauth2_client *client)
{
    return sizeof *client + 2 * strlen(client->token_url.target) + strlen(client->id) +
           strlen(client->secret) + span_of(client->scope).size + span_of(client->audience).size;
}

void oauth2_client_free(struct oauth2_client *client)
{
    if (!client)
        return;
    url_free(&client->token_url);
    free(client->id);
    mem_free_secret(client->secret);
    free(client->scope);
    free(client->audience);
    free(client);
}

static bool same_text(const char *a, const char *b)
{
    return span_equal(span_of(a), span_of(b));
}

bool oauth2_client_equal(const struct oauth2_client *a, const struct oauth2_client *b)
{
    return same_text(a->token_url.target, b->token_url.target) && same_text(a->id, b->id) &&
           same_text(a->secret, b->secret) && same_text(a->scope, b->scope) &&
           same_text(a->audience, b->audience) && a->posts_secret == b->posts_secret;
}

/* The request */

/* A space becomes %20, which servers understand whether or not they decode a plus sign. */
static void add_parameter(struct buf *body, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    buf_printf(body, "&%s=", name);
    percent_encode(body, span_of(value));
}

static void add_basic(struct buf *out, const struct oauth2_client *client,
                      enum oauth2_spelling spelling)
{
    void (*add)(struct buf *, struct span) =
        spelling == OAUTH2_ENCODED ? percent_encode : buf_add_span;
    struct buf pair = {0};

    add(&pair, span_of(client->id));
    buf_add_char(&pair, ':');
    add(&pair, span_of(client->secret));
    base64_encode(out, buf_span(&pair));
    crypto_free_buf(&pair);
}

bool oauth2_has_two_spellings(const struct oauth2_client *client)
{
    struct buf encoded = {0};

    percent_encode(&encoded, span_of(client->id));
    percent_encode(&encoded, span_of(client->secret));

    bool differ = encoded.size > strlen(client->id) + strlen(client->secret);
    crypto_free_buf(&encoded);
    return differ && !client->posts_secret && !strchr(client->id, ':');
}

void oauth2_build_request(struct buf *headers, struct buf *body, const struct oauth2_client *client,
                          enum oauth2_spelling spelling)
{
    buf_add_text(headers, "content-type: application/x-www-form-urlencoded\n"
                          "accept: application/json\n"
                          "user-agent: hookd/" HOOKD_VERSION "\n");
    buf_add_text(body, "grant_type=client_credentials");
    add_parameter(body, "scope", client->scope);
    add_parameter(body, "audience", client->audience);
    if (client->posts_secret) {
        add_parameter(body, "client_id", client->id);
        add_parameter(body, "client_secret", client->secret);
        return;
    }
    buf_add_text(headers, "authorization: Basic ");
    add_basic(headers, client, spelling);
    buf_add_char(headers, '\n');
}

/* The answer */

enum member {
    ACCESS_TOKEN,
    TOKEN_TYPE,
    EXPIRES_IN,
    /* The rest give a reason. The last two are what gateways and Okta write in place of RFC 6749's.
     */
    ERROR_NAME,
    ERROR_DESCRIPTION,
    MESSAGE,
    ERROR_SUMMARY,
    MEMBER_COUNT
};

static const char *const member_keys[MEMBER_COUNT] = {
    "\"access_token\"",      "\"token_type\"", "\"expires_in\"",   "\"error\"",
    "\"error_description\"", "\"message\"",    "\"errorSummary\"",
};

/* Gives each string's characters, and each number as it was written. False for no JSON object. */
static bool read_members(struct buf *members, struct span body)
{
    struct span object;
    struct error ignored;

    if (!scan_document(&object, body, 0, &ignored) || scan_type_of(object) != SCAN_OBJECT)
        return false;
    for (struct span key, value; scan_member(&object, &key, &value);) {
        for (int i = 0; i < MEMBER_COUNT; i++) {
            if (!span_is(key, member_keys[i]) || members[i].size > 0)
                continue;
            if (scan_type_of(value) == SCAN_STRING)
                scan_unescape(&members[i], value);
            else if (scan_type_of(value) == SCAN_NUMBER)
                buf_add_span(&members[i], value);
        }
    }
    return true;
}

/* Some servers write 0 for a token that never expires. */
static usec keep_for(const char *expires_in)
{
    double seconds = strtod(expires_in, NULL);
    usec lifetime = seconds > 0 ? (usec)MIN(seconds * SECOND, (double)OAUTH2_LONGEST_LIFETIME)
                                : OAUTH2_USUAL_LIFETIME;

    return lifetime - MIN(lifetime / 4, EXPIRY_MARGIN);
}

/* What is wrong with the token in a 2xx answer; NULL if nothing is. Servers leave the type out,
 * write it in any case, and Apigee writes "BearerToken". */
static const char *fault_of_token(struct span token, struct span type)
{
    if (token.size == 0)
        return " without an access_token";
    if (token.size > OAUTH2_MAX_TOKEN_SIZE)
        return " with an access_token that is over the limit of 8 KiB";
    if (!text_is_printable(token))
        return " with an access_token that cannot stand in a header";
    if (type.size > 0 && strncasecmp(type.data, "bearer", strlen("bearer")) != 0)
        return " with a token_type that is not Bearer";
    return NULL;
}

static void add_secrets(struct echo_secrets *secrets, const struct oauth2_client *client)
{
    echo_add_url(secrets, url_path_and_query(&client->token_url));
    echo_add_secret(secrets, span_of(""), span_of(client->secret));
    for (enum oauth2_spelling each = OAUTH2_ENCODED; each <= OAUTH2_VERBATIM; each++) {
        struct buf basic = {0};

        add_basic(&basic, client, each);
        echo_add_secret(secrets, span_of(""), buf_span(&basic));
        crypto_free_buf(&basic);
    }
}

/* Masks a little more than is kept, so that a secret which the cut would halve is still found. */
static void add_reason(struct buf *out, struct span reason, const struct echo_secrets *secrets)
{
    struct buf masked = {0};

    reason.size = MIN(reason.size, 2 * (size_t)OAUTH2_MAX_REASON_SIZE);
    echo_mask(&masked, reason, secrets);
    buf_truncate(&masked, OAUTH2_MAX_REASON_SIZE);
    for (size_t i = 0; i < masked.size; i++) {
        if ((unsigned char)masked.data[i] < ' ' || masked.data[i] == '\x7f')
            masked.data[i] = ' ';
    }
    text_add_clean(out, buf_span(&masked));
    buf_free(&masked);
}

/* `text` is the body, if that is to be quoted for want of members. */
static char *describe_refusal(const struct oauth2_client *client, int status, const char *fault,
                              const struct buf *members, struct span text)
{
    struct echo_secrets secrets = {0};
    struct buf reason = {0};
    struct buf words = {0};

    for (int i = ERROR_NAME; i < MEMBER_COUNT; i++) {
        if (members[i].size > 0) {
            buf_add_text(&reason, ": ");
            buf_add_span(&reason, buf_span(&members[i]));
        }
    }
    if (text.size > 0) {
        buf_add_text(&reason, ": ");
        buf_add_span(&reason, text);
    }
    add_secrets(&secrets, client);
    if (members[ACCESS_TOKEN].size > 0)
        echo_add_secret(&secrets, span_of(""), buf_span(&members[ACCESS_TOKEN]));
    buf_printf(&words, "the token server answered %d%s", status, fault);
    add_reason(&words, buf_span(&reason), &secrets);
    echo_secrets_free(&secrets);
    crypto_free_buf(&reason);
    return buf_take(&words);
}

/* A page of HTML says nothing in its first lines, and a body that could not be read may still hold
 * a token. */
static bool is_plain_reason(struct span body)
{
    static const char token[] = "access_token";

    return body.size > 0 && body.data[0] != '<' &&
           !memmem(body.data, body.size, token, strlen(token));
}

struct oauth2_answer oauth2_read_answer(const struct oauth2_client *client, int status,
                                        struct span body)
{
    struct buf members[MEMBER_COUNT] = {0};
    struct oauth2_answer answer = {0};
    bool is_object = read_members(members, body);
    struct span token = span_trim(buf_span(&members[ACCESS_TOKEN]));
    struct span text = {0};
    const char *fault = status / 100 == 3 ? ", and redirects are not followed" : "";

    if (status / 100 == 2)
        fault = is_object ? fault_of_token(token, span_trim(buf_span(&members[TOKEN_TYPE])))
                          : " with a body that is no JSON object";
    else if (!is_object && is_plain_reason(span_trim(body)))
        text = span_trim(body);
    if (fault) {
        answer.refusal = describe_refusal(client, status, fault, members, text);
    } else {
        answer.token = mem_copy(token.data, token.size);
        answer.keep_for = keep_for(buf_text(&members[EXPIRES_IN]));
    }
    for (int i = 0; i < MEMBER_COUNT; i++)
        crypto_free_buf(&members[i]);
    return answer;
}
