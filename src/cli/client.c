#include "cli/client.h"

#include <curl/curl.h>
#include <stdio.h>

#include "base/encoding.h"
#include "base/mem.h"
#include "base/parsed.h"
#include "base/scan.h"
#include "cli/progress.h"

#define UNKNOWN_OUTCOME "outcome_unknown"
#define UNREACHABLE "unreachable"

enum {
    CONNECT_TIMEOUT_SECONDS = 10,
    TIMEOUT_SECONDS = 120,
    MAX_REPLY_SIZE = 20 * MIB, /* a full page, and then the largest event */
    PAGE_DEPTH = 3             /* of an event's data in a page */
};

struct client {
    const struct client_options *options;
    struct client_access access;
    CURL *curl;
    struct curl_slist *headers;
    struct buf reply;
    char fault[CURL_ERROR_SIZE];
    bool has_answered;
    bool began_sending; /* the latest request */
};

static size_t on_bytes(char *bytes, size_t size UNUSED, size_t count, void *arg)
{
    struct buf *reply = arg;

    if (reply->size + count > MAX_REPLY_SIZE)
        return 0;
    buf_add(reply, bytes, count);
    return count;
}

/* Runs once connected, just before a request's first byte. libcurl's count of the bytes sent cannot
 * serve instead: 8.7 can report 0 for a request that went out whole. */
static int on_sending(void *arg, char *peer UNUSED, char *local UNUSED, int peer_port UNUSED,
                      int local_port UNUSED)
{
    struct client *client = arg;

    client->began_sending = true;
    return CURL_PREREQFUNC_OK;
}

static int on_progress(void *arg, curl_off_t expected UNUSED, curl_off_t received,
                       curl_off_t to_send UNUSED, curl_off_t sent UNUSED)
{
    const struct client_request *request = arg;

    return received == 0 && *request->abandon;
}

static void set_up_curl(struct client *client)
{
    CURL *curl = client->curl = mem_check(curl_easy_init());
    char *authorization = mem_printf("authorization: Bearer %s", client->access.key);
    const char *const headers[] = {authorization, "content-type: application/json",
                                   "expect:", "te:"};

    for (size_t i = 0; i < COUNT_OF(headers); i++)
        client->headers = mem_check(curl_slist_append(client->headers, headers[i]));
    mem_free_secret(authorization);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "hookd/" HOOKD_VERSION);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)TIMEOUT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, client->fault);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &client->reply);
    curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, on_sending);
    curl_easy_setopt(curl, CURLOPT_PREREQDATA, client);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    /* Without this, only older libcurl reads an answer that a proxy has compressed unasked. */
    curl_easy_setopt(curl, CURLOPT_TRANSFER_ENCODING, 1L);
    if (client->options->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, client->options->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

int client_run(const struct client_options *options,
               int (*work)(struct client *client, const void *arg), const void *arg)
{
    struct client client = {.options = options};
    struct error err;
    int status = EXIT_USAGE;

    if (client_access_read(&client.access, options, &err)) {
        set_up_curl(&client);
        status = work(&client, arg);
    } else {
        command_fail(&err);
    }
    curl_easy_cleanup(client.curl);
    curl_slist_free_all(client.headers);
    buf_free(&client.reply);
    client_access_free(&client.access);
    return status;
}

static CURLcode perform(struct client *client, const struct client_request *request)
{
    char *url = mem_printf("%s%s", client->access.base, request->path);
    bool changes = strcmp(request->method, "GET") != 0;

    buf_truncate(&client->reply, 0);
    client->began_sending = false;
    curl_easy_setopt(client->curl, CURLOPT_URL, url);
    curl_easy_setopt(client->curl, CURLOPT_CUSTOMREQUEST, request->method);
    /* libcurl would send a request again, unasked, if a reused connection closed unanswered. */
    curl_easy_setopt(client->curl, CURLOPT_FRESH_CONNECT, (long)changes);
    curl_easy_setopt(client->curl, CURLOPT_FORBID_REUSE, (long)changes);
    curl_easy_setopt(client->curl, CURLOPT_NOPROGRESS, (long)!request->abandon);
    curl_easy_setopt(client->curl, CURLOPT_XFERINFODATA, request);
    curl_easy_setopt(client->curl, CURLOPT_HTTPGET, 1L);
    if (request->body.data) {
        curl_easy_setopt(client->curl, CURLOPT_POSTFIELDSIZE, (long)request->body.size);
        curl_easy_setopt(client->curl, CURLOPT_POSTFIELDS, request->body.data);
    }
    free(url);
    return curl_easy_perform(client->curl);
}

static void describe_fault(const struct client *client, CURLcode code, struct error *err)
{
    const char *why = client->fault[0] ? client->fault : curl_easy_strerror(code);
    bool sent = client->began_sending;

    error_set_code(err, ERROR_UNAVAILABLE, sent ? UNKNOWN_OUTCOME : UNREACHABLE, "%s %s: %s",
                   sent ? "no answer from" : "cannot reach", client->access.base, why);
}

/* Svix's API gives a 422 as a list of places, each with a message. */
static bool describe_invalid(json_t *problem, struct error *err)
{
    json_t *place = NULL;
    const char *message = NULL;

    if (json_unpack(problem, "{s[{so ss}]}", "detail", "loc", &place, "msg", &message) != 0)
        return false;

    const char *field = json_string_value(json_array_get(place, json_array_size(place) - 1));
    error_set(err, ERROR_INVALID, "%s", message);
    if (field)
        error_in_field(err, field);
    return true;
}

static void describe_refusal(struct client *client, long status, json_t *problem, struct error *err)
{
    const char *code = NULL;
    const char *detail = NULL;
    json_int_t index = -1;

    if (json_unpack(problem, "{ss ss s?I}", "code", &code, "detail", &detail, "index", &index) ==
        0) {
        error_set_code(err, (enum error_kind)status, code, "%s", detail);
        err->index = (long)index;
        client->has_answered = true;
        return;
    }
    if (describe_invalid(problem, err))
        return;
    /* Something in between has answered, and only a refusal shows that hookd did nothing. */
    error_set_code(err, status >= 500 ? ERROR_UNAVAILABLE : ERROR_MALFORMED,
                   status / 100 == 2 || status >= 500 ? UNKNOWN_OUTCOME : "not_hookd",
                   "%s answered %ld, but not as %s does", client->access.base, status,
                   client->access.peer->name);
}

static bool is_object(struct span text)
{
    return scan_document(&text, text, PAGE_DEPTH, &(struct error){0}) &&
           scan_type_of(text) == SCAN_OBJECT;
}

/* Leaves the JSON object of a 2xx in the client's `reply`. */
static bool try_request(struct client *client, const struct client_request *request,
                        struct error *err)
{
    CURLcode code = perform(client, request);
    long status = 0;

    if (code != CURLE_OK) {
        describe_fault(client, code, err);
        return false;
    }
    curl_easy_getinfo(client->curl, CURLINFO_RESPONSE_CODE, &status);
    if ((status == 204 && request->may_answer_nothing) ||
        (status / 100 == 2 && is_object(buf_span(&client->reply)))) {
        client->has_answered = true;
        return true;
    }

    json_t *problem = json_loads(buf_text(&client->reply), JSON_ALLOW_NUL, NULL);
    describe_refusal(client, status, problem, err);
    json_decref(problem);
    return false;
}

bool client_outcome_is_unknown(const struct error *err)
{
    return strcmp(err->code, UNKNOWN_OUTCOME) == 0;
}

/* An address that has never answered is more likely wrong than restarting. */
static bool may_try_again(const struct client *client, const struct client_request *request,
                          const struct error *err)
{
    if (err->kind == ERROR_RATE_LIMITED)
        return true;
    return err->kind == ERROR_UNAVAILABLE && client->has_answered &&
           (request->repeatable || !client_outcome_is_unknown(err));
}

static void wait_to_try_again(const struct client *client, const struct error *err, usec give_up_at)
{
    curl_off_t seconds = 0;

    curl_easy_getinfo(client->curl, CURLINFO_RETRY_AFTER, &seconds);
    /* A large batch may be paid for only after the patience has run out, and the wait is known. */
    if (err->kind == ERROR_RATE_LIMITED) {
        progress_show("Waiting for the tenant's rate limit...");
        clock_sleep(CLAMP(seconds, 1, HOUR / SECOND) * SECOND);
        return;
    }
    progress_show("Waiting for %s to be available...", client->access.peer->name);
    clock_sleep(MIN(CLAMP(seconds, 1, 60) * SECOND, give_up_at - clock_monotonic()));
}

static bool call(struct client *client, const struct client_request *request, struct error *err)
{
    usec give_up_at = clock_monotonic() + client->options->patience;
    bool maybe_done = false;
    struct error latest;

    for (;;) {
        if (try_request(client, request, &latest))
            return true;
        maybe_done |= client_outcome_is_unknown(&latest);
        if (!may_try_again(client, request, &latest) || clock_monotonic() >= give_up_at)
            break;
        wait_to_try_again(client, &latest, give_up_at);
    }
    *err = latest;
    if (maybe_done && err->kind == ERROR_UNAVAILABLE)
        snprintf(err->code, sizeof err->code, "%s",
                 strcmp(request->method, "GET") == 0 ? UNREACHABLE : UNKNOWN_OUTCOME);
    return false;
}

json_t *client_call(struct client *client, const struct client_request *request, struct error *err)
{
    if (!call(client, request, err))
        return NULL;

    json_t *reply = json_loads(buf_text(&client->reply), JSON_ALLOW_NUL, NULL);
    if (!reply)
        describe_refusal(client, 200, NULL, err);
    return reply;
}

bool client_call_for_text(struct client *client, const struct client_request *request,
                          struct buf *text, struct error *err)
{
    if (!call(client, request, err))
        return false;
    buf_free(text);
    *text = client->reply;
    client->reply = (struct buf){0};
    return true;
}

char *client_escape(const char *text)
{
    struct buf escaped = {0};

    percent_encode(&escaped, span_of(text));
    return buf_take(&escaped);
}

int client_fail(const struct error *err)
{
    progress_clear();
    command_fail(err);
    if (client_outcome_is_unknown(err))
        return EXIT_UNKNOWN_OUTCOME;
    if (err->kind == ERROR_UNAUTHORIZED || err->kind == ERROR_FORBIDDEN)
        return EXIT_DENIED;
    return err->kind == ERROR_UNAVAILABLE ? EXIT_UNAVAILABLE : EXIT_FAILURE;
}

long long client_number(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

const char *client_text(const json_t *object, const char *name)
{
    const char *text = parsed_text(object, name);

    return text ? text : "";
}

void client_print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_COMPACT | JSON_REAL_PRECISION(15));
    putchar('\n');
}
