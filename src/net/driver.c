#include "net/driver.h"

#include <poll.h>
#include <sys/epoll.h>

#include "base/buf.h"
#include "base/mem.h"
#include "base/timer.h"
#include "net/poller.h"

/* In each connection cache. By default libcurl shrinks them whenever few transfers run. */
#define MAX_KEPT_CONNECTIONS 128L

/* One busy tenant can have thousands of transfers to start at once, and a publisher needs several
 * turns of the loop to get its answer. So a turn starts only this many, which takes about 1 ms. */
enum {
    STARTS_A_TURN = 32
};

/* A tenant's transfers beyond this many are a crowd, whose replies are read apart from others. */
enum {
    MOST_OUTSIDE_CROWD = 64
};

struct driver {
    CURLM *multi;
    struct poller *poller;
    struct shares transfers; /* counted by tenant */
    struct timer timer;
    struct turns unstarted;
    struct timer start_more;
    unsigned version; /* of the libcurl that is running, which may not be the one built against */
};

/* NULL for a handle that libcurl has made for itself. */
static struct driver_job *job_of(CURL *easy)
{
    char *private = NULL;

    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &private);
    return (struct driver_job *)private;
}

static void advance(struct driver *driver, curl_socket_t fd, int events)
{
    int count;

    curl_multi_socket_action(driver->multi, fd, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(driver->multi, &count));) {
        CURLcode result = message->data.result;
        struct driver_job *job = job_of(message->easy_handle);

        driver_remove(driver, job);
        job->done(job, result);
    }
}

/* An error or a hang-up is reported as both, so that libcurl meets it whichever it is waiting for.
 */
static int curl_events_of(uint32_t events)
{
    uint32_t broken = EPOLLERR | EPOLLHUP;

    return (events & (EPOLLIN | broken) ? CURL_CSELECT_IN : 0) |
           (events & (EPOLLOUT | broken) ? CURL_CSELECT_OUT : 0);
}

/* libcurl ignores a socket that it has closed meanwhile. */
static void on_socket_ready(int fd, uint32_t events, void *arg)
{
    advance(arg, fd, curl_events_of(events));
}

static void on_timer(void *arg)
{
    advance(arg, CURL_SOCKET_TIMEOUT, 0);
}

static void start(struct driver *driver, struct driver_job *job)
{
    job->waiting = false;
    job->prepare(job);
    curl_easy_setopt(job->easy, CURLOPT_PRIVATE, job);
    curl_easy_setopt(job->easy, CURLOPT_NOSIGNAL, 1L);

    CURLMcode code = curl_multi_add_handle(driver->multi, job->easy);
    assert(code == CURLM_OK);
    advance(driver, CURL_SOCKET_TIMEOUT, 0);
}

static void start_some(void *arg)
{
    struct driver *driver = arg;
    struct turn *turn;

    for (int count = 0; count < STARTS_A_TURN && (turn = turns_next(&driver->unstarted, 1));
         count++) {
        turns_start(&driver->unstarted, turn);
        turns_end(&driver->unstarted, turn, 1);
        start(driver, TURN_ITEM(turn, struct driver_job, turn));
    }
    if (turns_next(&driver->unstarted, 1))
        timer_set(&driver->start_more, 0);
}

static struct poller_interest interest_of(const struct driver_job *job, int wanted)
{
    return (struct poller_interest){
        .events = (wanted & CURL_POLL_IN ? EPOLLIN : 0U) | (wanted & CURL_POLL_OUT ? EPOLLOUT : 0U),
        .in_crowd = job && job->in_crowd,
        .may_rest = job != NULL,
    };
}

/* A socket that cannot be watched leaves its transfer to time out. */
static int watch_socket(CURL *easy, curl_socket_t fd, int wanted, void *arg, void *assigned UNUSED)
{
    struct driver *driver = arg;

    if (wanted == CURL_POLL_REMOVE)
        poller_unwatch(driver->poller, fd);
    else
        poller_watch(driver->poller, fd, interest_of(job_of(easy), wanted));
    return 0;
}

static int set_timer(CURLM *multi UNUSED, long milliseconds, void *arg)
{
    struct driver *driver = arg;

    if (milliseconds < 0)
        timer_stop(&driver->timer);
    else
        timer_set(&driver->timer, milliseconds * MILLISECOND);
    return 0;
}

struct driver *driver_new(struct event_base *loop)
{
    struct driver *driver = NEW(struct driver);

    driver->poller = poller_new(loop, on_socket_ready, driver);
    driver->version = curl_version_info(CURLVERSION_NOW)->version_num;
    driver->multi = mem_check(curl_multi_init());
    timer_init(&driver->timer, loop, on_timer, driver);
    timer_init(&driver->start_more, loop, start_some, driver);
    curl_multi_setopt(driver->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(driver->multi, CURLMOPT_SOCKETDATA, driver);
    curl_multi_setopt(driver->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(driver->multi, CURLMOPT_TIMERDATA, driver);
    curl_multi_setopt(driver->multi, CURLMOPT_MAXCONNECTS, MAX_KEPT_CONNECTIONS);
    curl_multi_setopt(driver->multi, CURLMOPT_PIPELINING, (long)CURLPIPE_NOTHING);
    return driver;
}

void driver_free(struct driver *driver)
{
    if (!driver)
        return;
    curl_multi_cleanup(driver->multi);
    poller_free(driver->poller);
    shares_free(&driver->transfers);
    timer_destroy(&driver->timer);
    timer_destroy(&driver->start_more);
    turns_free(&driver->unstarted);
    free(driver);
}

void driver_add(struct driver *driver, struct driver_job *job, const char *tenant)
{
    shares_hold(&driver->transfers, &job->share, tenant ? tenant : "", 1);
    job->in_crowd = shares_held_with(&job->share) > MOST_OUTSIDE_CROWD;
    job->waiting = true;
    turns_add(&driver->unstarted, &job->turn, tenant, 0);
    timer_hasten(&driver->start_more, 0);
}

void driver_remove(struct driver *driver, struct driver_job *job)
{
    if (job->waiting)
        turns_cancel(&driver->unstarted, &job->turn);
    job->waiting = false;
    shares_release(&driver->transfers, &job->share);
    if (job->easy)
        curl_multi_remove_handle(driver->multi, job->easy);
}

void driver_forget_socket(struct driver *driver, int fd)
{
    poller_forget(driver->poller, fd);
}

static int refuse_lookup(void *resolver UNUSED, void *reserved UNUSED, void *arg UNUSED)
{
    return 1;
}

void driver_forbid_lookups(CURL *easy)
{
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_FUNCTION, refuse_lookup);
}

struct curl_slist *driver_list_addresses(const struct ip_list *addresses, uint16_t port)
{
    struct buf entry = {0};

    /* The wildcard matches however libcurl spells the host, with a final dot or without. */
    buf_printf(&entry, "*:%u", port);
    for (size_t i = 0; i < addresses->count; i++) {
        const char *address = addresses->items[i].text;

        buf_printf(&entry, strchr(address, ':') ? "%c[%s]" : "%c%s", i ? ',' : ':', address);
    }

    struct curl_slist *list = mem_check(curl_slist_append(NULL, buf_text(&entry)));
    buf_free(&entry);
    return list;
}

void driver_use_addresses(CURL *easy, const struct curl_slist *list)
{
    curl_easy_setopt(easy, CURLOPT_RESOLVE, list);
    curl_easy_setopt(easy, CURLOPT_DNS_CACHE_TIMEOUT, -1L); /* or each transfer sweeps the cache */
    driver_forbid_lookups(easy);
}

/* Before 8.15, libcurl rounds the idle time down to whole seconds and then asks whether it is over
 * the limit, which allows one second more. From 8.15 it is exact, and takes 0 for no limit. */
void driver_limit_idle_time(const struct driver *driver, CURL *easy, usec limit)
{
    bool rounds_down = driver->version < CURL_VERSION_BITS(8, 15, 0);

    assert(limit >= SECOND);
    curl_easy_setopt(easy, CURLOPT_MAXAGE_CONN, (long)(limit / SECOND) - rounds_down);
}

/* Before 8.22, libcurl checks a connection at every reuse. From 8.22 it checks once a second. */
bool driver_took_stale_connection(const struct driver *driver, CURL *easy)
{
    curl_socket_t fd = CURL_SOCKET_BAD;
    long opened = 0;

    if (driver->version < CURL_VERSION_BITS(8, 22, 0))
        return false;
    curl_easy_getinfo(easy, CURLINFO_NUM_CONNECTS, &opened);
    curl_easy_getinfo(easy, CURLINFO_ACTIVESOCKET, &fd);
    return opened == 0 && poll(&(struct pollfd){fd, POLLIN}, 1, 0) > 0;
}
