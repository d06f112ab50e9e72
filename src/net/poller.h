/* poller.h: watches the driver's sockets, and reports those that are ready, a few in each turn of
 * the loop.
 *
 * A kept-alive connection is watched for every reply. Putting its socket into an epoll set and
 * taking it out again would cost two system calls a request, so the socket can rest in its set. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct event_base;
struct poller;

struct poller_interest {
    uint32_t events; /* as epoll has them */
    /* The crowd has a set of its own, so that no other socket waits until thousands have been read.
     */
    bool in_crowd;
    bool may_rest; /* poller_forget() is called for this socket */
};

/* The socket may have been closed, or its number reused, since it became ready. */
typedef void poller_ready(int fd, uint32_t events, void *arg);

struct poller *poller_new(struct event_base *loop, poller_ready *ready, void *arg);
void poller_free(struct poller *poller);

/* Replaces any earlier interest. A socket stays unwatched if the kernel lacks the memory. */
void poller_watch(struct poller *poller, int fd, struct poller_interest interest);

/* The socket is not reported until it is watched again. */
void poller_unwatch(struct poller *poller, int fd);

/* Call it before closing a socket that may rest. If one might be closed without that, also call it
 * for each socket that is opened. */
void poller_forget(struct poller *poller, int fd);
