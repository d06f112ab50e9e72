/* What goes out, and what is made of each kind of answer. */
#include "net_rig.h"

#include <time.h>

static struct result answered(struct rig *rig, struct act act)
{
    receiver_expect(&rig->receiver, act);
    return rig_post(rig);
}

static void assert_received(struct rig *rig, const char *format)
{
    char *expected = mem_printf(format, rig->receiver.port);

    assert_string_equal(buf_text(&rig->receiver.last_request), expected);
    free(expected);
}

NET_TEST(a_post_goes_out_exactly_as_given)
{
    rig->request.headers = "content-type: application/json\nx-empty: \nx-bare:\naccept: a/b\n";

    struct result result =
        rig_exchange(rig, &rig->receiver, "http://me:secret@A.test:%u/a/../%%2e/h?p=%%2Fa+b#top");

    assert_status(result, 200, 1);
    assert_string_equal(result.body, "ok");
    assert_false(result.reply.body_truncated);
    assert_received(rig, "POST /a/../%%2e/h?p=%%2Fa+b HTTP/1.1\r\nHost: a.test:%u\r\n"
                         "content-type: application/json\r\nx-empty:\r\nx-bare:\r\naccept: a/b\r\n"
                         "Content-Length: 2\r\n\r\n{}");
}

NET_TEST(a_get_adds_its_query_to_the_urls_own)
{
    rig->request.get = true;
    rig->request.query = "n=1";
    assert_status(rig_exchange(rig, &rig->receiver, "http://a.test:%u"), 200, 1);
    assert_received(rig, "GET /?n=1 HTTP/1.1\r\nHost: a.test:%u\r\n\r\n");
    assert_status(rig_exchange(rig, &rig->receiver, "http://a.test.:%u/h?k=v"), 200, 1);
    assert_true(span_starts_with(buf_span(&rig->receiver.last_request), "GET /h?k=v&n=1 "));
}

NET_TEST(a_request_carries_nothing_of_those_before_it)
{
    const struct net_request bare = rig->request;

    rig->receiver.otherwise.say = "HTTP/1.1 200 OK\r\nSet-Cookie: a=b\r\nContent-Length: 0\r\n\r\n";
    for (int get = 0; get < 2; get++) {
        rig->request.headers = "authorization: Bearer secret\nhost: other.test\n";
        rig->request.query = "token=secret";
        rig->request.body = span_of("secret");
        rig->request.get = false;
        assert_status(rig_exchange(rig, &rig->receiver, BY_ADDRESS "secret"), 200, 1);

        rig->request = bare;
        rig->request.body = (struct span){0};
        rig->request.get = get;
        assert_status(rig_post(rig), 200, 1);
        assert_received(rig,
                        get ? "GET / HTTP/1.1\r\nHost: 127.0.0.1:%u\r\n\r\n"
                            : "POST / HTTP/1.1\r\nHost: 127.0.0.1:%u\r\nContent-Length: 0\r\n\r\n");
    }
    assert_int_equal(rig->receiver.accepted, 1);
}

NET_TEST(bodies_may_be_absent_or_large)
{
    char *large = memset(mem_zalloc(2 * MIB, 1), 'x', 2 * MIB);

    rig->request.body = (struct span){0};
    assert_status(rig_post(rig), 200, 1);
    assert_received(rig, "POST / HTTP/1.1\r\nHost: 127.0.0.1:%u\r\nContent-Length: 0\r\n\r\n");
    rig->request.body = (struct span){large, 2 * MIB};
    assert_status(rig_post(rig), 200, 1);
    assert_null(strcasestr(buf_text(&rig->receiver.last_request), "expect"));
    assert_true(rig->receiver.last_request.size > 2 * MIB);
    free(large);
}

NET_TEST(only_the_final_reply_counts_and_no_redirect_is_followed)
{
    struct result result = answered(
        rig, (struct act){.say = "HTTP/1.1 103 Early\r\nRetry-After: 9\r\n\r\n"
                                 "HTTP/1.1 307 Go\r\nLOCATION:  /there \r\nHookd-Result-Id: r1\r\n"
                                 "Transfer-Encoding: chunked\r\n\r\n0\r\nLocation: /late\r\n\r\n"});

    assert_status(result, 307, 1);
    assert_string_equal(result.location, "/there");
    assert_string_equal(result.result_id, "r1");
    assert_int_equal(result.reply.retry_after, 0);
    assert_int_equal(rig->receiver.requests, 1);
}

static usec retry_after(struct rig *rig, const char *value)
{
    char *say =
        mem_printf("HTTP/1.1 429 No\r\nRetry-After: %s\r\nContent-Length: 0\r\n\r\n", value);
    struct result result = answered(rig, (struct act){.say = say});

    free(say);
    assert_status(result, 429, 1);
    return result.reply.retry_after;
}

NET_TEST(retry_after_is_clamped_or_ignored)
{
    static const char *const ignored[] = {"",     "-5",         "12abc",
                                          "soon", "2099-01-01", "Sun, 06 Nov 1994 08:49:37 GMT"};
    char date[64];

    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        assert_int_equal(retry_after(rig, ignored[i]), 0);
    assert_int_equal(retry_after(rig, "7"), 7 * SECOND);
    assert_int_equal(retry_after(rig, "99999999999999999999999"), 365 * DAY);
    strftime(date, sizeof date, "%a, %d %b %Y %T GMT", gmtime(&(time_t){time(NULL) + 3600}));
    assert_int_in_range(retry_after(rig, date), HOUR - MINUTE, HOUR);
}

NET_TEST(a_status_stands_whatever_the_body_does)
{
    static const struct act acts[] = {
        {"HTTP/1.1 200 OK\r\n\r\n", MIB, STAY},
        {"HTTP/1.1 200 OK\r\nContent-Length: x\r\n\r\n", 0, CLOSE},
        {"HTTP/1.1 200 OK\r\nContent-Length: 9000\r\n\r\n", 9000, STAY},
        {"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", 3, CLOSE},
        {"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", 3, STAY},
        {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", 9, STAY},
    };

    rig->request.timeout = SECOND;
    for (size_t i = 0; i < COUNT_OF(acts); i++) {
        struct result result = answered(rig, acts[i]);

        assert_status(result, 200, 1);
        assert_true(result.reply.body_truncated);
        assert_true(result.reply.body.size <= NET_KEPT_BODY_SIZE);
    }
}

/* "ok", as gzip writes it: 22 bytes, or 16 in hexadecimal. */
#define GZIPPED "\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb\xcf\x06\0\x47\xdd\xdc\x79\x02\0\0\0"
#define IN_CHUNKS(size, body) size "\r\n" body "\r\n0\r\n\r\n"
#define CODED(codings, body) \
    "HTTP/1.1 200 OK\r\nTransfer-Encoding: " codings "\r\nHookd-Result-Id: r1\r\n\r\n" body
#define SAY(bytes, ending)                                              \
    {                                                                   \
        .say = (bytes), .say_size = sizeof(bytes) - 1, .then = (ending) \
    }

NET_TEST(a_transfer_coding_is_undone_though_none_was_asked_for)
{
    static const struct act acts[] = {
        SAY(CODED("gzip, chunked", IN_CHUNKS("16", GZIPPED)), STAY),
        SAY(CODED("GZIP\r\nTransfer-Encoding: chunked", IN_CHUNKS("16", GZIPPED)), STAY),
        SAY(CODED("identity, chunked", IN_CHUNKS("2", "ok")), STAY),
        SAY(CODED("gzip", GZIPPED), CLOSE),
        SAY(CODED("identity", "ok"), CLOSE),
    };

    for (size_t i = 0; i < COUNT_OF(acts); i++) {
        struct result result = answered(rig, acts[i]);

        assert_status(result, 200, 1);
        assert_string_equal(result.body, "ok");
        assert_string_equal(result.result_id, "r1");
        assert_false(result.reply.body_truncated);
    }
}

NET_TEST(a_status_stands_when_the_transfer_coding_cannot_be_undone)
{
    static const struct act acts[] = {
        SAY(CODED("gzip, chunked", IN_CHUNKS("8", "not gzip")), CLOSE),
        SAY(CODED("unheard-of, chunked", IN_CHUNKS("2", "ok")), CLOSE),
        SAY(CODED("chunked, gzip", GZIPPED), CLOSE),
        SAY(CODED("gzip, gzip, gzip, gzip, gzip, gzip, chunked", IN_CHUNKS("2", "ok")), CLOSE),
    };

    for (size_t i = 0; i < COUNT_OF(acts); i++) {
        struct result result = answered(rig, acts[i]);

        assert_status(result, 200, 1);
        assert_true(result.reply.body_truncated);
    }
}

NET_TEST(a_broken_reply_has_no_status)
{
    static const struct {
        struct act act;
        enum fault fault;
        const char *words;
    } cases[] = {
        {{NULL, 0, CLOSE}, FAULT_RESET, "closed before any reply"},
        {{NULL, 0, RESET}, FAULT_RESET, "reset before any reply"},
        {{"HTTP/1.1 200 OK\r\nA: b\r\n", 0, CLOSE}, FAULT_RESET, "headers had ended"},
        {{"HTTP/1.1 100 Continue\r\n\r\n", 0, CLOSE}, FAULT_RESET, "closed"},
        {{"SSH-2.0-server\r\n", 0, CLOSE}, FAULT_PROTOCOL, "status line"},
        {{"HTTP/1.1 200 OK\r\nA: ", MIB, CLOSE}, FAULT_PROTOCOL, "not valid"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fault(answered(rig, cases[i].act), cases[i].fault, 1, cases[i].words);
}

NET_TEST(a_timeout_names_its_phase)
{
    rig->request.timeout = 500 * MILLISECOND;
    assert_fault(answered(rig, (struct act){.say = "HTTP/1.1 200 OK\r\n"}), FAULT_TIMEOUT, 1,
                 "after 500ms waiting for a reply");
    assert_fault(rig_exchange(rig, &rig->receiver, "https://127.0.0.1:%u/"), FAULT_TIMEOUT, 0,
                 "TLS handshake");
}

NET_TEST(a_refused_connection_sent_nothing)
{
    receiver_stop(&rig->receiver);
    assert_fault(rig_post(rig), FAULT_CONNECT, 0, "Connection refused");
}

NET_TEST(a_resend_on_a_lost_connection_is_counted)
{
    assert_status(rig_post(rig), 200, 1);
    assert_status(answered(rig, (struct act){.then = CLOSE}), 200, 2);
    assert_int_equal(rig->receiver.requests, 3);
}

NET_TEST(earlier_resends_and_resets_do_not_count_against_a_request)
{
    assert_status(rig_post(rig), 200, 1);
    for (int i = 0; i < 12; i++)
        assert_status(answered(rig, (struct act){.then = i < 6 ? CLOSE : RESET}), 200, 2);
    rig->request.never_repeat = true;
    assert_fault(answered(rig, (struct act){.then = CLOSE}), FAULT_RESET, 1, "was closed");
}

NET_TEST(a_resend_that_cannot_connect_still_counts_as_sent)
{
    assert_status(rig_post(rig), 200, 1);
    evconnlistener_free(rig->receiver.listener);
    rig->receiver.listener = NULL;
    assert_fault(answered(rig, (struct act){.then = CLOSE}), FAULT_RESET, 1, "closed");
}

NET_TEST(never_repeat_sends_once)
{
    rig->request.never_repeat = true;
    assert_status(rig_post(rig), 200, 1);
    assert_fault(answered(rig, (struct act){.then = CLOSE}), FAULT_RESET, 1, "closed");
    assert_int_equal(rig->receiver.requests, 2);
    assert_int_equal(rig->receiver.accepted, 1);
}

NET_TEST(never_repeat_avoids_a_connection_that_has_idled_for_a_second)
{
    assert_status(rig_post(rig), 200, 1);
    rig_let_pass(rig, 1050 * MILLISECOND);
    rig->request.never_repeat = true;
    assert_status(rig_post(rig), 200, 1);
    assert_int_equal(rig->receiver.accepted, 2);
}

NET_TEST(a_connection_that_the_receiver_has_closed_is_not_written_to)
{
    rig->receiver.otherwise.then = CLOSE;
    for (unsigned i = 1; i <= 4; i++) {
        rig->request.never_repeat = i % 2;
        assert_status(rig_post(rig), 200, 1);
        assert_int_equal(rig->receiver.accepted, i);
        RUN_UNTIL(rig, rig->receiver.connections.count == 0);
    }
}

NET_TEST(nothing_is_sent_after_send_by)
{
    struct result result;

    assert_status(rig_post(rig), 200, 1);
    /* Once on the open connection and once on a new one; the second freeze outlasts the timeout. */
    for (usec freeze = 50 * MILLISECOND; freeze < 2 * SECOND; freeze += 1200 * MILLISECOND) {
        rig->request.timeout = 200 * MILLISECOND;
        rig->request.send_by = clock_monotonic() + 20 * MILLISECOND;
        rig_send(rig, &rig->receiver, BY_ADDRESS, &result);
        nanosleep(&(struct timespec){freeze / SECOND, freeze % SECOND * 1000}, NULL);
        RUN_UNTIL(rig, result.done);
        assert_unsent(result, "has passed");
    }
    assert_int_equal(rig->receiver.requests, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        net_test(a_post_goes_out_exactly_as_given),
        net_test(a_get_adds_its_query_to_the_urls_own),
        net_test(a_request_carries_nothing_of_those_before_it),
        net_test(bodies_may_be_absent_or_large),
        net_test(only_the_final_reply_counts_and_no_redirect_is_followed),
        net_test(retry_after_is_clamped_or_ignored),
        net_test(a_status_stands_whatever_the_body_does),
        net_test(a_transfer_coding_is_undone_though_none_was_asked_for),
        net_test(a_status_stands_when_the_transfer_coding_cannot_be_undone),
        net_test(a_broken_reply_has_no_status),
        net_test(a_timeout_names_its_phase),
        net_test(a_refused_connection_sent_nothing),
        net_test(a_resend_on_a_lost_connection_is_counted),
        net_test(earlier_resends_and_resets_do_not_count_against_a_request),
        net_test(a_resend_that_cannot_connect_still_counts_as_sent),
        net_test(never_repeat_sends_once),
        net_test(never_repeat_avoids_a_connection_that_has_idled_for_a_second),
        net_test(a_connection_that_the_receiver_has_closed_is_not_written_to),
        net_test(nothing_is_sent_after_send_by),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
