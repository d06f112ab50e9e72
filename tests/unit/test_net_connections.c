/* Where connections go, and how many there are. */
#include "net_rig.h"

#include <sys/resource.h>

#include "net/spares.h"

static unsigned idle(struct rig *rig, const struct receiver *receiver)
{
    struct url url = url_to(receiver, BY_ADDRESS);
    unsigned count = net_idle_connections(rig->net, &url);

    url_free(&url);
    return count;
}

static void burst(struct rig *rig, const struct receiver *to, const char *url, size_t count)
{
    struct result *results = mem_zalloc(count, sizeof *results);
    unsigned others = rig->pending;

    for (size_t i = 0; i < count; i++)
        rig_send(rig, to, url, &results[i]);
    RUN_UNTIL(rig, rig->pending == others);
    for (size_t i = 0; i < count; i++)
        assert_status(results[i], 200, 1);
    free(results);
}

static void hang(struct rig *rig, struct receiver *to, struct result *result)
{
    receiver_expect(to, (struct act){0});
    rig_send(rig, to, BY_ADDRESS, result);
    RUN_UNTIL(rig, to->next_count == 0);
}

NET_TEST(an_idle_connection_is_counted_for_one_request_only)
{
    struct url url = url_to(&rig->receiver, BY_ADDRESS);

    assert_false(net_reserve_connection(rig->net, &url, NULL));
    burst(rig, &rig->receiver, BY_ADDRESS, 1);
    assert_int_equal(idle(rig, &rig->receiver), 1);
    assert_true(net_reserve_connection(rig->net, &url, NULL));
    assert_false(net_reserve_connection(rig->net, &url, NULL));
    assert_int_equal(idle(rig, &rig->receiver), 0);
    net_forget_reservations(rig->net);
    assert_int_equal(idle(rig, &rig->receiver), 1);
    url_free(&url);
}

NET_TEST(connections_are_reused_over_several_pools)
{
    assert_int_equal(idle(rig, &rig->receiver), 0);
    burst(rig, &rig->receiver, BY_ADDRESS, 150);

    unsigned opened = rig->receiver.accepted;
    assert_true(opened > 64);
    assert_int_equal(idle(rig, &rig->receiver), opened);
    burst(rig, &rig->receiver, BY_ADDRESS, opened);
    assert_int_equal(rig->receiver.accepted, opened);
}

NET_TEST(the_longest_unused_pool_makes_room)
{
    rig_restart(rig, (struct net_options){.max_connections = 2});
    receiver_start(&rig->second, rig->loop, "127.0.0.1", 0);
    receiver_start(&rig->third, rig->loop, "127.0.0.1", 0);
    burst(rig, &rig->receiver, BY_ADDRESS, 1);
    burst(rig, &rig->second, BY_ADDRESS, 1);
    burst(rig, &rig->receiver, BY_ADDRESS, 1);
    burst(rig, &rig->third, BY_ADDRESS, 1);
    RUN_UNTIL(rig, rig->second.connections.count == 0);
    assert_int_equal(idle(rig, &rig->receiver), 1);
    assert_int_equal(idle(rig, &rig->second), 0);
}

NET_TEST(a_hanging_request_does_not_keep_its_idle_neighbours_open)
{
    struct result hanging;

    rig_restart(rig, (struct net_options){.max_connections = 8});
    receiver_start(&rig->second, rig->loop, "127.0.0.1", 0);
    burst(rig, &rig->receiver, BY_ADDRESS, 8);
    hang(rig, &rig->receiver, &hanging);
    burst(rig, &rig->second, BY_ADDRESS, 7);
    RUN_UNTIL(rig, rig->receiver.connections.count == 1);
    assert_int_equal(rig->receiver.requests, 9);
    assert_false(hanging.done);
}

NET_TEST(the_budget_is_whole_after_any_mix_of_endings)
{
    static const struct act acts[] = {{NULL, 0, STAY},
                                      {NULL, 0, CLOSE},
                                      {NULL, 0, RESET},
                                      {"junk", 0, CLOSE},
                                      {"HTTP/1.1 200 OK\r\n\r\n", 9, CLOSE}};
    static const char *const urls[] = {BY_ADDRESS, BY_NAME, "http://b.test:%u",
                                       "https://a.test:%u"};
    struct result *results = mem_zalloc(600, sizeof *results);
    uint64_t seed = 1;

    rig_restart(rig, (struct net_options){.max_connections = 12});
    rig->request.timeout = 20 * MILLISECOND;
    for (size_t i = 0; i < 600; i++) {
        if (rig->receiver.next_count == 0 && seeded_below(&seed, 2))
            receiver_expect(&rig->receiver, acts[seeded_below(&seed, COUNT_OF(acts))]);
        rig->request.never_repeat = seeded_below(&seed, 2);
        rig_send(rig, &rig->receiver, urls[seeded_below(&seed, COUNT_OF(urls))], &results[i]);
        RUN_UNTIL(rig, rig->pending < 14);
    }
    RUN_UNTIL(rig, rig->pending == 0);
    receiver_start(&rig->second, rig->loop, "127.0.0.1", 0);
    rig->request.timeout = 15 * SECOND;
    burst(rig, &rig->second, BY_ADDRESS, 12);
    RUN_UNTIL(rig, rig->receiver.connections.count == 0);
    free(results);
}

NET_TEST(a_spent_budget_is_not_the_receivers_fault)
{
    struct result hanging;

    rig_restart(rig, (struct net_options){.max_connections = 1});
    hang(rig, &rig->receiver, &hanging);
    assert_unsent(rig_post(rig), "busy");
    assert_unsent(rig_exchange(rig, &rig->receiver, BY_NAME), "busy");
    assert_int_equal(rig->receiver.accepted, 1);
}

NET_TEST(running_out_of_descriptors_is_not_the_receivers_fault)
{
    struct rlimit usual;
    int lowest_free = dup(STDERR_FILENO);

    close(lowest_free);
    getrlimit(RLIMIT_NOFILE, &usual);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest_free, usual.rlim_max});

    struct result by_address = rig_post(rig);
    struct result by_name = rig_exchange(rig, &rig->receiver, BY_NAME);
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_unsent(by_address, "Too many open files");
    assert_unsent(by_name, "descriptors");
    assert_status(rig_exchange(rig, &rig->receiver, BY_NAME), 200, 1);
}

NET_TEST(a_blocked_address_sees_nothing)
{
    receiver_start(&rig->second, rig->loop, "127.0.0.4", rig->receiver.port);
    rig->dns.addresses[0] = "127.0.0.4";
    assert_fault(rig_exchange(rig, &rig->second, BY_NAME), FAULT_BLOCKED_ADDRESS, 0, "a.test");
    assert_fault(rig_exchange(rig, &rig->second, "http://0x7f.4:%u"), FAULT_BLOCKED_ADDRESS, 0,
                 "allow_networks");
    assert_fault(rig_exchange(rig, &rig->second, "http://[::ffff:127.0.0.4]:%u"),
                 FAULT_BLOCKED_ADDRESS, 0, "allow_networks");
    assert_int_equal(rig->second.accepted, 0);
}

NET_TEST(every_allowed_address_is_tried)
{
    receiver_start(&rig->second, rig->loop, "127.0.0.4", rig->receiver.port);
    memcpy(rig->dns.addresses, (const char *[]){"127.0.0.4", "127.0.0.2", "127.0.0.1"},
           sizeof rig->dns.addresses);
    assert_status(rig_exchange(rig, &rig->receiver, BY_NAME), 200, 1);
    receiver_stop(&rig->receiver);
    assert_fault(rig_exchange(rig, &rig->receiver, "http://b.test:%u"), FAULT_CONNECT, 0,
                 "refused");
    assert_int_equal(rig->second.accepted, 0);
}

/* Fills its backlog with the connection returned, after which the kernel answers no other. */
static int deafen(struct receiver *receiver)
{
    int listening = evconnlistener_get_fd(receiver->listener);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address;
    socklen_t size = sizeof address;

    evconnlistener_disable(receiver->listener);
    listen(listening, 0);
    getsockname(listening, (struct sockaddr *)&address, &size);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, size), 0);
    return fd;
}

NET_TEST(abandoned_connects_return_to_the_budget)
{
    rig_restart(rig, (struct net_options){.max_connections = 2});
    receiver_start(&rig->second, rig->loop, "127.0.0.2", rig->receiver.port);

    int filler = deafen(&rig->second);
    rig->request.timeout = 50 * MILLISECOND;
    for (int i = 0; i < 3; i++)
        assert_fault(rig_exchange(rig, &rig->second, "http://127.0.0.2:%u"), FAULT_TIMEOUT, 0,
                     "connecting to");

    rig->request.timeout = 2 * SECOND;
    rig->dns.addresses[0] = "127.0.0.2";
    rig->dns.addresses[1] = "127.0.0.1";
    assert_status(rig_exchange(rig, &rig->receiver, BY_NAME), 200, 1);
    burst(rig, &rig->receiver, BY_ADDRESS, 2);
    close(filler);
}

/* An IPv4-mapped address stands in for IPv6, which the machine may lack. */
NET_TEST(a_silent_ipv6_address_loses_the_race_and_its_socket)
{
    rig_restart(rig, (struct net_options){.max_connections = 2});
    receiver_start(&rig->second, rig->loop, "127.0.0.2", rig->receiver.port);

    int filler = deafen(&rig->second);
    rig->dns.addresses[1] = "::ffff:127.0.0.2";
    assert_status(rig_exchange(rig, &rig->receiver, BY_NAME), 200, 1);

    struct url url = url_to(&rig->receiver, BY_NAME);
    assert_int_equal(net_idle_connections(rig->net, &url), 1);
    url_free(&url);
    close(filler);
}

static struct result after_moving_to(struct rig *rig, const char *first, const char *second)
{
    rig->dns.addresses[0] = first;
    rig->dns.addresses[1] = second;
    rig_let_pass(rig, 1050 * MILLISECOND);
    return rig_exchange(rig, &rig->receiver, BY_NAME);
}

NET_TEST(connections_follow_a_name_that_moves)
{
    receiver_start(&rig->second, rig->loop, "127.0.0.2", rig->receiver.port);
    receiver_start(&rig->third, rig->loop, "127.0.0.4", rig->receiver.port);
    rig->dns.ttl = 0;
    assert_status(rig_exchange(rig, &rig->receiver, BY_NAME), 200, 1);
    assert_status(after_moving_to(rig, "127.0.0.2", "127.0.0.1"), 200, 1);
    assert_int_equal(rig->receiver.requests, 2);
    assert_int_equal(rig->receiver.accepted, 1);

    assert_status(after_moving_to(rig, "127.0.0.2", NULL), 200, 1);
    assert_int_equal(rig->second.requests, 1);
    RUN_UNTIL(rig, rig->receiver.connections.count == 0);

    assert_fault(after_moving_to(rig, "127.0.0.4", NULL), FAULT_BLOCKED_ADDRESS, 0, "a.test");
    RUN_UNTIL(rig, rig->second.connections.count == 0);
    assert_int_equal(rig->third.accepted, 0);
}

NET_TEST(each_new_connection_goes_where_the_name_points_now)
{
    receiver_start(&rig->second, rig->loop, "127.0.0.2", rig->receiver.port);
    rig->receiver.otherwise.say = rig->second.otherwise.say =
        "HTTP/1.1 204 Done\r\nConnection: close\r\n\r\n";
    rig->dns.ttl = 0;
    for (int i = 0; i < 2; i++)
        assert_status(rig_exchange(rig, &rig->receiver, BY_NAME), 204, 1);
    assert_status(after_moving_to(rig, "127.0.0.2", "127.0.0.1"), 204, 1);
    assert_status(rig_exchange(rig, &rig->receiver, BY_NAME), 204, 1);
    assert_int_equal(rig->receiver.accepted, 2);
    assert_int_equal(rig->second.accepted, 2);
}

/* A turn that nothing wakes lasts 20 ms. */
static void assert_loop_rests(struct rig *rig)
{
    usec until = clock_monotonic() + 100 * MILLISECOND;
    unsigned turns = 0;

    RUN_UNTIL(rig, (turns++, clock_monotonic() > until));
    assert_in_range(turns, 1, 20);
}

NET_TEST(an_idle_connection_that_is_closed_leaves_the_loop_at_rest)
{
    for (unsigned i = 1; i <= 2; i++) {
        assert_status(rig_post(rig), 200, 1);
        assert_int_equal(rig->receiver.accepted, i);
        assert_int_equal(rig->receiver.connections.count, 1);
        connection_close(LIST_TAKE(&rig->receiver.connections, struct connection, link));
        assert_loop_rests(rig);
    }
}

NET_TEST(a_burst_beyond_the_spare_handles_can_be_repeated)
{
    enum {
        COUNT = MOST_SPARES + 128
    };
    struct result *results = mem_zalloc(COUNT, sizeof *results);
    struct rlimit descriptors;

    getrlimit(RLIMIT_NOFILE, &descriptors);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});
    rig_restart(rig, (struct net_options){.max_connections = 2 * COUNT});
    for (size_t i = 0; i < COUNT; i++)
        hang(rig, &rig->receiver, &results[i]);
    LIST_EACH (connection, &rig->receiver.connections, struct connection, link)
        perform(connection, rig->receiver.otherwise);
    RUN_UNTIL(rig, rig->pending == 0);
    burst(rig, &rig->receiver, BY_ADDRESS, COUNT);
    assert_int_equal(rig->receiver.accepted, COUNT);
    setrlimit(RLIMIT_NOFILE, &descriptors);
    free(results);
}

NET_TEST(a_name_is_asked_for_once)
{
    burst(rig, &rig->receiver, BY_NAME, 20);
    burst(rig, &rig->receiver, BY_NAME, 20);
    assert_int_equal(rig->dns.queries, 1);
    for (int i = 0; i < 2; i++)
        assert_fault(rig_exchange(rig, &rig->receiver, "http://missing.test.:%u"), FAULT_DNS, 0,
                     "no such name");
    assert_int_equal(rig->dns.queries, 2);
}

NET_TEST(addresses_and_the_hosts_file_need_no_dns)
{
    assert_status(rig_post(rig), 200, 1);
    assert_status(rig_exchange(rig, &rig->receiver, "http://localhost:%u"), 200, 1);
    assert_fault(rig_exchange(rig, &rig->receiver, "http://[::1]:%u"), FAULT_BLOCKED_ADDRESS, 0,
                 "::1");
    assert_int_equal(rig->dns.queries, 0);
}

NET_TEST(a_slow_name_delays_no_other_and_obeys_the_timeout)
{
    struct result patient;

    rig_send(rig, &rig->receiver, "http://slow.test:%u", &patient);
    assert_status(rig_exchange(rig, &rig->receiver, BY_NAME), 200, 1);
    rig->request.timeout = 100 * MILLISECOND;
    assert_fault(rig_exchange(rig, &rig->receiver, "http://slow.test:%u"), FAULT_DNS, 0,
                 "after 100ms looking up slow.test");
    assert_false(patient.done);
}

NET_TEST(proxy_variables_are_ignored)
{
    receiver_start(&rig->second, rig->loop, "127.0.0.1", 0);

    char *proxy = mem_printf(BY_ADDRESS, rig->second.port);
    setenv("http_proxy", proxy, 1);
    assert_status(rig_exchange(rig, &rig->receiver, BY_NAME), 200, 1);
    unsetenv("http_proxy");
    assert_int_equal(rig->second.accepted, 0);
    free(proxy);
}

/* The proxy is on a blocked address, and plays the far end of its tunnels too. */
static struct receiver *use_proxy(struct rig *rig)
{
    receiver_start(&rig->second, rig->loop, "127.0.0.4", 0);

    char *url = mem_printf("http://me:p%%2540@127.0.0.4:%u", rig->second.port);
    rig_restart(rig, (struct net_options){.proxy_url = url});
    free(url);
    return &rig->second;
}

NET_TEST(a_proxy_is_asked_only_for_checked_addresses)
{
    struct receiver *proxy = use_proxy(rig);

    assert_fault(rig_exchange(rig, proxy, "http://127.0.0.4:%u"), FAULT_BLOCKED_ADDRESS, 0,
                 "public");
    assert_int_equal(proxy->accepted, 0);

    receiver_expect(proxy, (struct act){.say = "HTTP/1.1 403 No\r\nContent-Length: 0\r\n\r\n"});
    setenv("no_proxy", "*", 1);
    assert_fault(rig_exchange(rig, &rig->receiver, BY_NAME), FAULT_CONNECT, 0, "answered 403");
    unsetenv("no_proxy");
    assert_true(span_starts_with(buf_span(&proxy->last_request), "CONNECT 127.0.0.1:"));
    assert_non_null(strstr(buf_text(&proxy->last_request), "Basic bWU6cCU0MA==")); /* me:p%40 */
}

NET_TEST(a_proxy_is_asked_for_each_address_in_turn)
{
    struct receiver *proxy = use_proxy(rig);

    rig->dns.addresses[1] = "127.0.0.2";
    receiver_expect(proxy, (struct act){.say = "HTTP/1.1 503 No\r\nContent-Length: 0\r\n\r\n"});
    receiver_expect(proxy, (struct act){.say = "HTTP/1.1 200 Connected\r\n\r\n"});
    receiver_expect(proxy, (struct act){.say = "HTTP/1.1 204 Done\r\n\r\n"});
    assert_status(rig_exchange(rig, &rig->receiver, BY_NAME), 204, 1);
    assert_status(rig_exchange(rig, &rig->receiver, BY_NAME), 200, 1);
    assert_true(
        span_starts_with(buf_span(&proxy->last_request), "POST / HTTP/1.1\r\nHost: a.test:"));
    assert_null(strstr(buf_text(&proxy->last_request), "Basic"));
    assert_int_equal(proxy->accepted, 2);
}

NET_TEST(freeing_drops_requests_in_every_phase)
{
    struct result results[4];

    hang(rig, &rig->receiver, &results[0]);
    rig_send(rig, &rig->receiver, BY_ADDRESS, &results[1]);
    rig_send(rig, &rig->receiver, "http://slow.test:%u", &results[2]);
    rig_send(rig, &rig->receiver, "http://127.0.0.4:%u", &results[3]);
    net_free(rig->net);
    rig->net = NULL;
    RUN_UNTIL(rig, rig->receiver.connections.count == 0);
    assert_int_equal(rig->pending, COUNT_OF(results));
}

NET_TEST(bad_options_are_named)
{
    static const struct {
        struct net_options options;
        const char *words;
    } cases[] = {
        {{.ca_file = "/no/such.pem"}, "No such file"},
        {{.ca_file = "/dev/null"}, "PEM"},
        {{.tls_groups = "P-1"}, "P-1"},
        {{.dns_servers = "nonsense"}, "nonsense"},
        {{.proxy_url = "ftp://me:secret@a.test"}, "proxy"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;

        assert_null(net_new(rig->loop, &cases[i].options, &err));
        assert_non_null(strstr(err.detail, cases[i].words));
        assert_null(strstr(err.detail, "secret"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        net_test(an_idle_connection_is_counted_for_one_request_only),
        net_test(connections_are_reused_over_several_pools),
        net_test(the_longest_unused_pool_makes_room),
        net_test(a_hanging_request_does_not_keep_its_idle_neighbours_open),
        net_test(the_budget_is_whole_after_any_mix_of_endings),
        net_test(a_spent_budget_is_not_the_receivers_fault),
        net_test(running_out_of_descriptors_is_not_the_receivers_fault),
        net_test(a_blocked_address_sees_nothing),
        net_test(every_allowed_address_is_tried),
        net_test(abandoned_connects_return_to_the_budget),
        net_test(a_silent_ipv6_address_loses_the_race_and_its_socket),
        net_test(connections_follow_a_name_that_moves),
        net_test(each_new_connection_goes_where_the_name_points_now),
        net_test(an_idle_connection_that_is_closed_leaves_the_loop_at_rest),
        net_test(a_burst_beyond_the_spare_handles_can_be_repeated),
        net_test(a_name_is_asked_for_once),
        net_test(addresses_and_the_hosts_file_need_no_dns),
        net_test(a_slow_name_delays_no_other_and_obeys_the_timeout),
        net_test(proxy_variables_are_ignored),
        net_test(a_proxy_is_asked_only_for_checked_addresses),
        net_test(a_proxy_is_asked_for_each_address_in_turn),
        net_test(freeing_drops_requests_in_every_phase),
        net_test(bad_options_are_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
