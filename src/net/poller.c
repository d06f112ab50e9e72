#include "net/poller.h"

#include <assert.h>
#include <event2/event.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/mem.h"

/* One busy tenant can have thousands of replies to read at once, and a publisher needs several
 * turns of the loop to get its answer. So a turn reads only this many from a set, which takes about
 * 1 ms. The sockets are in epoll sets of their own, since the loop would serve all of them. */
enum {
    SOCKETS_A_TURN = 32
};

struct socket_set {
    int epoll;
    struct event *ready;
};

struct watch {
    const struct socket_set *set; /* NULL if the socket is in none */
    bool may_rest, resting;       /* both imply that it is in its set for EPOLLIN alone */
};

struct poller {
    poller_ready *ready;
    void *arg;
    struct socket_set usual, crowd;
    struct watch *watches; /* by descriptor */
    size_t watch_count;
};

static struct watch *watch_of(struct poller *poller, int fd)
{
    size_t count = poller->watch_count;

    if ((size_t)fd >= count) {
        poller->watch_count = 2 * (size_t)fd + 1;
        poller->watches = mem_resize(poller->watches, poller->watch_count, sizeof(struct watch));
        memset(poller->watches + count, 0, (poller->watch_count - count) * sizeof(struct watch));
    }
    return &poller->watches[fd];
}

void poller_forget(struct poller *poller, int fd)
{
    struct watch *watch = watch_of(poller, fd);

    if (watch->set)
        epoll_ctl(watch->set->epoll, EPOLL_CTL_DEL, fd, NULL);
    *watch = (struct watch){0};
}

void poller_watch(struct poller *poller, int fd, struct poller_interest interest)
{
    const struct socket_set *set = interest.in_crowd ? &poller->crowd : &poller->usual;
    struct watch *watch = watch_of(poller, fd);
    struct epoll_event event = {.events = interest.events, .data.fd = fd};
    bool may_rest = interest.may_rest && interest.events == EPOLLIN;

    if (watch->set != set)
        poller_forget(poller, fd);

    /* A socket that was closed has left the set, and its number may be another's by now. */
    bool in_set = (watch->resting && may_rest) ||
                  (watch->set && epoll_ctl(set->epoll, EPOLL_CTL_MOD, fd, &event) == 0) ||
                  epoll_ctl(set->epoll, EPOLL_CTL_ADD, fd, &event) == 0;
    *watch = in_set ? (struct watch){.set = set, .may_rest = may_rest} : (struct watch){0};
}

void poller_unwatch(struct poller *poller, int fd)
{
    struct watch *watch = watch_of(poller, fd);

    if (watch->may_rest)
        watch->resting = true;
    else
        poller_forget(poller, fd);
}

/* epoll gives the sockets that are ready in rotation. A resting socket is ready when its peer has
 * hung up or written unasked. It would be ready in every turn from then on, so it leaves the set.
 */
static void on_sockets_ready(evutil_socket_t epoll, short what UNUSED, void *arg)
{
    struct poller *poller = arg;
    struct epoll_event ready[SOCKETS_A_TURN];
    int count = epoll_wait(epoll, ready, SOCKETS_A_TURN, 0);

    for (int i = 0; i < count; i++) {
        int fd = ready[i].data.fd;

        if (watch_of(poller, fd)->resting)
            poller_forget(poller, fd);
        else
            poller->ready(fd, ready[i].events, poller->arg);
    }
}

static void open_set(struct socket_set *set, struct poller *poller, struct event_base *loop)
{
    set->epoll = epoll_create1(EPOLL_CLOEXEC);
    assert(set->epoll >= 0); /* as the daemon starts, it has descriptors to spare */
    set->ready =
        mem_check(event_new(loop, set->epoll, EV_READ | EV_PERSIST, on_sockets_ready, poller));
    event_add(set->ready, NULL);
}

static void close_set(struct socket_set *set)
{
    event_free(set->ready);
    close(set->epoll);
}

struct poller *poller_new(struct event_base *loop, poller_ready *ready, void *arg)
{
    struct poller *poller = NEW(struct poller);

    *poller = (struct poller){.ready = ready, .arg = arg};
    open_set(&poller->usual, poller, loop);
    open_set(&poller->crowd, poller, loop);
    return poller;
}

void poller_free(struct poller *poller)
{
    close_set(&poller->usual);
    close_set(&poller->crowd);
    free(poller->watches);
    free(poller);
}
