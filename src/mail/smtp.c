#include "mail/smtp.h"

#include <arpa/inet.h>
#include <stdatomic.h>

#include "base/mem.h"
#include "base/task.h"
#include "base/url.h"
#include "mail/greeting.h"
#include "net/driver.h"
#include "net/tls.h"

/* Replies from here up refuse this mail; lower ones are about the server or the login. */
enum {
    FIRST_REFUSAL = 550
};

struct smtp {
    struct event_base *loop;
    char *url, *ca_file, *tls_groups;
    struct url server; /* `url`, parsed */
    struct resolver *resolver;
    struct resolver_wait wait;
    struct submission *submission;
    struct task *task;
    size_t failures; /* of the server, so far */
    smtp_done *done;
    void *arg;
};

/* Owns all that it uses, since its thread may outlive the sender. */
struct submission {
    struct smtp *smtp; /* for the loop only */
    CURL *easy;
    char *ca_file, *tls_groups;
    struct curl_slist *recipients, *addresses;
    struct buf message;
    size_t sent;
    long refusal; /* the last reply that was one, or 0 */
    atomic_bool cancelled;
    bool ok;
    struct error error;
};

static bool is_loopback(const char *host)
{
    struct in_addr address;

    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return strcmp(host, "::1") == 0 || strcmp(host, "localhost") == 0;
}

/* A login never crosses the network in the clear. */
static bool needs_tls(const struct url *server)
{
    return server->credentials && !is_loopback(server->host);
}

static size_t read_message(char *out, size_t size, size_t count, void *arg)
{
    struct submission *submission = arg;
    size_t taken = MIN(size * count, submission->message.size - submission->sent);

    memcpy(out, submission->message.data + submission->sent, taken);
    submission->sent += taken;
    return taken;
}

/* CURLINFO_RESPONSE_CODE would give the answer to QUIT. */
static size_t read_reply(const char *line, size_t size, size_t count, void *arg)
{
    struct submission *submission = arg;

    if (size * count > 3 && (*line == '4' || *line == '5'))
        submission->refusal = strtol((char[]){line[0], line[1], line[2], 0}, NULL, 10);
    return size * count;
}

static int check_cancelled(void *arg, curl_off_t to_get UNUSED, curl_off_t got UNUSED,
                           curl_off_t to_send UNUSED, curl_off_t sent UNUSED)
{
    const struct submission *submission = arg;

    return submission->cancelled;
}

/* Whether the server got as far as this mail: a greeting or a login may be refused with 554 too. */
static bool was_offered(CURLcode code, const struct submission *submission)
{
    return code == CURLE_SEND_ERROR || submission->sent > 0;
}

static bool perform(struct submission *submission, struct error *err)
{
    char detail[CURL_ERROR_SIZE] = "";

    curl_easy_setopt(submission->easy, CURLOPT_ERRORBUFFER, detail);

    CURLcode code = curl_easy_perform(submission->easy);
    curl_easy_setopt(submission->easy, CURLOPT_ERRORBUFFER, NULL);
    if (code == CURLE_OK)
        return true;

    long reply = submission->refusal;
    error_set(err,
              reply >= FIRST_REFUSAL && was_offered(code, submission) ? ERROR_INVALID
                                                                      : ERROR_UNAVAILABLE,
              "%s", *detail ? detail : curl_easy_strerror(code));
    return reply == 0 ? false : error_wrap(err, "the server answered %ld", reply);
}

static void submit(void *arg)
{
    struct submission *submission = arg;
    struct tls *tls = tls_new(submission->ca_file, submission->tls_groups, &submission->error);

    submission->error.kind = ERROR_UNAVAILABLE;
    if (tls) {
        tls_apply(tls, submission->easy);
        submission->ok = perform(submission, &submission->error);
    }
    curl_easy_cleanup(submission->easy);
    submission->easy = NULL;
    tls_free(tls);
}

static void on_submitted(void *arg)
{
    const struct submission *submission = arg;
    struct smtp *smtp = submission->smtp;

    smtp->failures += !submission->ok && submission->error.kind == ERROR_UNAVAILABLE;
    smtp->task = NULL;
    smtp->submission = NULL;
    smtp->done(submission->ok ? NULL : &submission->error, smtp->arg);
}

static void submission_free(void *arg)
{
    struct submission *submission = arg;

    curl_easy_cleanup(submission->easy);
    curl_slist_free_all(submission->recipients);
    curl_slist_free_all(submission->addresses);
    buf_free(&submission->message);
    free(submission->ca_file);
    free(submission->tls_groups);
    free(submission);
}

/* libcurl greets with the URL's path. Without one it would use the bare host name, which many
 * servers refuse. */
static void set_url(const struct smtp *smtp, const char *server_address)
{
    CURLU *parsed = mem_check(curl_url());
    char *url = NULL;

    if (strcmp(url_path_and_query(&smtp->server), "/") == 0 &&
        curl_url_set(parsed, CURLUPART_URL, smtp->url, CURLU_NON_SUPPORT_SCHEME) == CURLUE_OK) {
        char *name = greeting_name(server_address);

        curl_url_set(parsed, CURLUPART_PATH, name, CURLU_URLENCODE);
        curl_url_get(parsed, CURLUPART_URL, &url, 0);
        free(name);
    }
    curl_easy_setopt(smtp->submission->easy, CURLOPT_URL, url ? url : smtp->url);
    if (url)
        explicit_bzero(url, strlen(url)); /* it may hold the login */
    curl_free(url);
    curl_url_cleanup(parsed);
}

/* libcurl moves on only from an address that takes no connection. So after each failure the next
 * try starts at the next address. */
static void set_addresses(const struct smtp *smtp, const struct ip_list *all)
{
    struct submission *submission = smtp->submission;
    struct ip_list in_turn = {mem_zalloc(all->count, sizeof *all->items), all->count};

    for (size_t i = 0; i < all->count; i++)
        in_turn.items[i] = all->items[(i + smtp->failures) % all->count];
    submission->addresses = driver_list_addresses(&in_turn, smtp->server.port);
    driver_use_addresses(submission->easy, submission->addresses);
    free(in_turn.items);
}

static void on_resolved(struct resolver_wait *wait, const struct resolution *resolution)
{
    static const struct task_steps steps = {submit, on_submitted, submission_free};
    struct smtp *smtp = CONTAINER_OF(wait, struct smtp, wait);
    struct submission *submission = smtp->submission;

    if (resolution->failure) {
        error_set(&submission->error, ERROR_UNAVAILABLE, "%s: %s", smtp->server.host,
                  resolution->failure);
        on_submitted(submission);
        submission_free(submission);
        return;
    }
    set_url(smtp, resolution->addresses.items[0].text);
    set_addresses(smtp, &resolution->addresses);
    smtp->task = task_start(smtp->loop, &steps, submission);
}

static void set_envelope(struct submission *submission, const struct mail *mail)
{
    struct buf address = {0};

    mail_add_address(&address, mail->from);
    curl_easy_setopt(submission->easy, CURLOPT_MAIL_FROM, buf_text(&address));
    buf_truncate(&address, 0);
    mail_add_address(&address, mail->to);
    submission->recipients = mem_check(curl_slist_append(NULL, buf_text(&address)));
    curl_easy_setopt(submission->easy, CURLOPT_MAIL_RCPT, submission->recipients);
    buf_free(&address);
}

static struct submission *submission_new(struct smtp *smtp, const struct mail *mail)
{
    struct submission *submission = NEW(struct submission);
    CURL *easy = mem_check(curl_easy_init());

    submission->smtp = smtp;
    submission->easy = easy;
    submission->ca_file = mem_strdup(smtp->ca_file);
    submission->tls_groups = mem_strdup(smtp->tls_groups);
    mail_format(&submission->message, mail);
    set_envelope(submission, mail);
    curl_easy_setopt(easy, CURLOPT_PROXY, "");
    curl_easy_setopt(easy, CURLOPT_USE_SSL,
                     (long)(needs_tls(&smtp->server) ? CURLUSESSL_ALL : CURLUSESSL_TRY));
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L); /* so that the limits cover QUIT too */
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)(SMTP_TIMEOUT / MILLISECOND));
    curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(easy, CURLOPT_READFUNCTION, read_message);
    curl_easy_setopt(easy, CURLOPT_READDATA, submission);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, read_reply);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, submission);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, check_cancelled);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, submission);
    return submission;
}

void smtp_send(struct smtp *smtp, const struct mail *mail, smtp_done *done, void *arg)
{
    smtp->submission = submission_new(smtp, mail);
    smtp->done = done;
    smtp->arg = arg;

    const struct resolution *resolution =
        resolver_find(smtp->resolver, smtp->server.host, &smtp->wait);
    if (resolution)
        on_resolved(&smtp->wait, resolution);
}

struct smtp *smtp_new(struct event_base *loop, const struct smtp_options *options,
                      struct error *err)
{
    struct smtp *smtp = NEW(struct smtp);

    *smtp = (struct smtp){.loop = loop,
                          .url = mem_strdup(options->url),
                          .ca_file = mem_strdup(options->ca_file),
                          .tls_groups = mem_strdup(options->tls_groups),
                          .wait.ready = on_resolved};
    if (url_parse_for(&smtp->server, URL_FOR_MAIL, span_of(smtp->url), err))
        smtp->resolver = resolver_new(loop, RESOLVER_SYSTEM_FILE, options->dns_servers, err);
    if (smtp->resolver)
        return smtp;
    smtp_free(smtp);
    return NULL;
}

void smtp_free(struct smtp *smtp)
{
    if (!smtp)
        return;
    resolver_free(smtp->resolver);
    if (smtp->task) {
        smtp->submission->cancelled = true; /* libcurl looks at least once a second */
        task_wait(smtp->task, 3 * SECOND);
        task_abandon(smtp->task);
    } else if (smtp->submission) {
        submission_free(smtp->submission);
    }
    mem_free_secret(smtp->url);
    url_free(&smtp->server);
    free(smtp->ca_file);
    free(smtp->tls_groups);
    free(smtp);
}
