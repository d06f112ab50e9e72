/* net_rig.h: a `struct net` with its receivers and its DNS, all on one loop and on loopback.
 * It allows 127.0.0.0 to 127.0.0.3. Each test must leave no descriptor open. */
#pragma once

#include <curl/curl.h>
#include <dirent.h>
#include <signal.h>

#include "base/timer.h"
#include "name_server.h"
#include "net/net.h"
#include "receiver.h"

struct rig {
    struct event_base *loop;
    struct name_server dns;
    struct receiver receiver, second, third;
    struct net *net;
    struct net_request request; /* for the next send, less its URL */
    unsigned pending, descriptors;
    struct timer pause;
};

/* A `struct net_reply` that outlasts its callback. */
struct result {
    struct rig *rig;
    bool done;
    struct net_reply reply;
    char detail[512], body[NET_KEPT_BODY_SIZE + 1], location[64], result_id[64];
};

#define NET_TEST(name)                        \
    static void name##_body(struct rig *rig); \
    static void name(void **state)            \
    {                                         \
        name##_body(*state);                  \
    }                                         \
    static void name##_body(struct rig *rig)

#define net_test(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

#define RUN_UNTIL(rig, condition)                                                     \
    for (usec give_up = clock_monotonic() + 20 * SECOND; !(condition); rig_turn(rig)) \
    assert_true(clock_monotonic() < give_up)

static inline void rig_turn(struct rig *rig)
{
    timer_set(&rig->pause, 20 * MILLISECOND);
    event_base_loop(rig->loop, EVLOOP_ONCE);
}

/* For what only age brings about. */
static inline void rig_let_pass(struct rig *rig, usec time)
{
    usec until = clock_monotonic() + time;

    RUN_UNTIL(rig, clock_monotonic() > until);
}

static inline void rig_restart(struct rig *rig, struct net_options options)
{
    struct network loopback;
    struct error err;

    assert_true(network_parse(&loopback, span_of("127.0.0.0/30"), &err));
    options.allow_networks = &(struct network_list){&loopback, 1};
    options.dns_servers = rig->dns.address;
    options.max_connections = options.max_connections ? options.max_connections : 400;
    net_free(rig->net);
    rig->net = net_new(rig->loop, &options, &err);
    assert_non_null(rig->net);
}

static inline unsigned count_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    unsigned count = 0;

    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

static inline void on_pause_over(void *arg UNUSED)
{
}

static inline int rig_set_up(void **state)
{
    struct rig *rig = *state = NEW(struct rig);

    signal(SIGPIPE, SIG_IGN);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    rig->descriptors = count_descriptors();
    rig->loop = timer_new_loop();
    timer_init(&rig->pause, rig->loop, on_pause_over, NULL);
    name_server_start(&rig->dns, rig->loop);
    receiver_start(&rig->receiver, rig->loop, "127.0.0.1", 0);
    rig->request =
        (struct net_request){.body = span_of("{}"), .timeout = 15 * SECOND, .send_by = NEVER};
    rig_restart(rig, (struct net_options){0});
    return 0;
}

static inline int rig_tear_down(void **state)
{
    struct rig *rig = *state;

    net_free(rig->net);
    receiver_stop(&rig->receiver);
    receiver_stop(&rig->second);
    receiver_stop(&rig->third);
    name_server_stop(&rig->dns);
    timer_destroy(&rig->pause);
    event_base_free(rig->loop);
    curl_global_cleanup();
    assert_int_equal(count_descriptors(), rig->descriptors);
    free(rig);
    return 0;
}

static inline void copy_span(char *out, size_t room, struct span span)
{
    snprintf(out, room, "%.*s", (int)span.size, span.data ? span.data : "");
}

static inline void on_reply(const struct net_reply *reply, void *arg)
{
    struct result *result = arg;

    assert_false(result->done);
    result->done = true;
    result->rig->pending--;
    result->reply = *reply;
    copy_span(result->detail, sizeof result->detail, span_of(reply->detail));
    copy_span(result->body, sizeof result->body, reply->body);
    copy_span(result->location, sizeof result->location, reply->location);
    copy_span(result->result_id, sizeof result->result_id, reply->result_id);
}

/* `format` is a URL with "%u" for the receiver's port. */
static inline struct url url_to(const struct receiver *receiver, const char *format)
{
    char *text = mem_printf(format, receiver->port);
    struct url url;
    struct error err;

    assert_true(url_parse(&url, span_of(text), &err));
    free(text);
    return url;
}

static inline void rig_send(struct rig *rig, const struct receiver *to, const char *format,
                            struct result *result)
{
    struct url url = url_to(to, format);
    struct net_request request = rig->request;

    *result = (struct result){.rig = rig};
    request.url = &url;
    rig->pending++;
    net_send(rig->net, &request, on_reply, result);
    assert_false(result->done);
    url_free(&url);
}

static inline struct result rig_exchange(struct rig *rig, const struct receiver *to,
                                         const char *format)
{
    struct result result;

    rig_send(rig, to, format, &result);
    RUN_UNTIL(rig, result.done);
    return result;
}

#define BY_ADDRESS "http://127.0.0.1:%u/"
#define BY_NAME "http://a.test:%u/"

static inline struct result rig_post(struct rig *rig)
{
    return rig_exchange(rig, &rig->receiver, BY_ADDRESS);
}

static inline void assert_status(struct result result, int status, unsigned sends)
{
    assert_string_equal(result.detail, "");
    assert_int_equal(result.reply.exchange.status, status);
    assert_int_equal(result.reply.exchange.fault, FAULT_NONE);
    assert_int_equal(result.reply.exchange.sends, sends);
}

static inline void assert_fault(struct result result, enum fault fault, unsigned sends,
                                const char *words)
{
    if (!strstr(result.detail, words))
        fail_msg("expected \"%s\" in \"%s\"", words, result.detail);
    assert_int_equal(result.reply.exchange.fault, fault);
    assert_int_equal(result.reply.exchange.status, 0);
    assert_int_equal(result.reply.exchange.sends, sends);
    assert_int_equal(result.reply.unsent, fault == FAULT_NONE);
}

static inline void assert_unsent(struct result result, const char *words)
{
    assert_fault(result, FAULT_NONE, 0, words);
}
