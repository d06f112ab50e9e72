/* listener.h: the server's listening socket. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Returns a non-blocking socket, or -1. A host name is looked up with a call that blocks. */
int listener_open(const char *address, bool share_port, struct error *err);

/* Appends "127.0.0.1:8470" or "[::1]:8470", as really bound. */
void listener_describe(struct buf *out, int fd);
