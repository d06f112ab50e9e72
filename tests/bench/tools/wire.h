/* wire.h: one HTTP/1.1 connection, with just enough of the protocol for a sender under test.
 *
 * One message is under way at a time, and each states its Content-Length. */
#pragma once

#include <openssl/ssl.h>

#include "base/buf.h"

struct event_base;

/* Embed it in its owner. Zeroed is closed. The callbacks may send on the wire, but not close it. */
struct wire {
    void (*on_message)(struct wire *wire, struct span head, struct span body);
    void (*on_closed)(struct wire *wire); /* by the peer; may free the owner */
    struct event *readable;
    int fd;
    SSL *tls;
    struct buf input;
};

/* Takes the socket. With `tls`, it is the server's side of a TLS connection. */
void wire_open(struct wire *wire, struct event_base *loop, int fd, SSL_CTX *tls);
void wire_close(struct wire *wire);
bool wire_is_open(const struct wire *wire);

/* One write. If that falls short, the connection is cut, and on_closed() follows later. */
void wire_send(struct wire *wire, struct span bytes);
