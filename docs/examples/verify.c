/* A CGI program that accepts only genuine webhooks. It needs WEBHOOK_SECRET.
 *
 *     cc verify.c $(pkg-config --cflags --libs hookd-verify) -o webhook.cgi */
#include <hookd/verify.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static enum hookd_result check(const char *body, size_t size)
{
    struct hookd_verifier *verifier = hookd_verifier_new();
    enum hookd_result result = hookd_verifier_add_secret(verifier, getenv("WEBHOOK_SECRET"));

    if (result == HOOKD_OK) {
        result = hookd_verify(verifier, getenv("HTTP_WEBHOOK_ID"), getenv("HTTP_WEBHOOK_TIMESTAMP"),
                              getenv("HTTP_WEBHOOK_SIGNATURE"), body, size, time(NULL));
    }
    hookd_verifier_free(verifier);
    return result;
}

static int reply(int status, const char *text)
{
    printf("Status: %d\r\nContent-Type: text/plain\r\n\r\n%s\n", status, text);
    return 0;
}

int main(void)
{
    static char body[2 * 1024 * 1024];
    const char *length = getenv("CONTENT_LENGTH");
    size_t size = length ? strtoul(length, NULL, 10) : 0;

    if (size > sizeof body)
        return reply(413, "the body is too large");

    enum hookd_result result = check(body, fread(body, 1, size, stdin));
    if (result != HOOKD_OK)
        return reply(401, hookd_strerror(result));
    /* Act on the event here, once for each HTTP_WEBHOOK_ID. */
    return reply(200, "accepted");
}
