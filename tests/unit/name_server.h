/* name_server.h: a DNS server on loopback, served by the test's own loop.
 *
 * It never answers for "slow.test", knows no "missing.test", and gives `addresses` for the rest. */
#pragma once

#include "unit.h"

#include <arpa/inet.h>
#include <event2/event.h>
#include <stdio.h>
#include <unistd.h>

#include "base/buf.h"

enum {
    DNS_HEADER_SIZE = 12,
    DNS_TYPE_A = 1,
    DNS_CLASS_IN = 1
};

struct name_server {
    struct event *event;
    char address[32];
    const char *addresses[3];
    const char *only_under; /* a domain, as sent, outside which it knows no name; or NULL */
    uint8_t ttl;
    unsigned queries; /* for IPv4 addresses, "slow.test" aside */
};

static inline void on_query(evutil_socket_t fd, short what UNUSED, void *arg)
{
    struct name_server *server = arg;
    struct sockaddr_in peer;
    socklen_t peer_size = sizeof peer;
    char query[512] = "";
    struct buf reply = {0};

    assert_true(recvfrom(fd, query, sizeof query - 1, 0, (struct sockaddr *)&peer, &peer_size) > 0);

    struct span name = span_of(query + DNS_HEADER_SIZE);
    bool missing = span_starts_with(name, "\7missing") ||
                   (server->only_under && !strstr(name.data, server->only_under));
    uint8_t type = (uint8_t)name.data[name.size + 2];
    bool wants_ipv4 = type == DNS_TYPE_A;

    if (span_starts_with(name, "\4slow"))
        return;
    server->queries += wants_ipv4;
    buf_add(&reply, query, 2);
    buf_add(&reply, missing ? "\x81\x83\0\1\0\0\0\0\0\0" : "\x81\x80\0\1\0\0\0\0\0\0", 10);
    buf_add(&reply, name.data, name.size + 1 + 4);
    for (size_t i = 0; !missing && i < COUNT_OF(server->addresses) && server->addresses[i]; i++) {
        uint8_t size = wants_ipv4 ? 4 : 16;
        uint8_t address[16];
        uint8_t record[] = {0xc0, DNS_HEADER_SIZE, 0, type, 0, DNS_CLASS_IN, 0, 0,
                            0,    server->ttl,     0, size};

        if (inet_pton(wants_ipv4 ? AF_INET : AF_INET6, server->addresses[i], address) != 1)
            continue;
        buf_add(&reply, record, sizeof record);
        buf_add(&reply, address, size);
        reply.data[7]++;
    }
    sendto(fd, reply.data, reply.size, 0, (struct sockaddr *)&peer, peer_size);
    buf_free(&reply);
}

static inline void name_server_start(struct name_server *server, struct event_base *loop)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_DGRAM, 0);

    assert_int_equal(bind(fd, (struct sockaddr *)&address, size), 0);
    getsockname(fd, (struct sockaddr *)&address, &size);
    *server = (struct name_server){.addresses = {"127.0.0.1"}, .ttl = 60};
    snprintf(server->address, sizeof server->address, "127.0.0.1:%u", ntohs(address.sin_port));
    server->event = event_new(loop, fd, EV_READ | EV_PERSIST, on_query, server);
    event_add(server->event, NULL);
}

static inline void name_server_stop(struct name_server *server)
{
    int fd = event_get_fd(server->event);

    event_free(server->event);
    close(fd);
}
