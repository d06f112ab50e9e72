#include "net/pool.h"

#include <errno.h>
#include <netdb.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"
#include "net/driver.h"
#include "net/route.h"
#include "net/spares.h"

struct pool_socket {
    struct link link;
    int fd;
    ino_t identity;
    struct ip_text peer;
    int local_port;     /* 0 until it is needed */
    const CURL *opener; /* only compared: it may be gone */
};

struct pool *pool_new(struct pool_context *context, const char *origin, const char *address)
{
    struct pool *pool = NEW(struct pool);

    pool->context = context;
    pool->url = mem_check(curl_url());
    curl_url_set(pool->url, CURLUPART_URL, origin, 0); /* if it is refused, so is each transfer */
    pool->share = mem_check(curl_share_init());
    curl_share_setopt(pool->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_CONNECT);
    curl_share_setopt(pool->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_DNS);
    curl_share_setopt(pool->share, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
    if (context->proxy) {
        pool->tunnel = proxy_tunnel_to(address);
        route_note(&pool->peers, address);
    }
    return pool;
}

/* Newer libcurl may finish closing a connection after its cache is gone. */
static void free_when_closed(struct pool *pool)
{
    if (pool->share || pool->sockets.count > 0)
        return;
    curl_slist_free_all(pool->tunnel);
    free(pool->peers.items);
    curl_url_cleanup(pool->url);
    free(pool->addresses);
    free(pool);
}

void pool_free(struct pool *pool)
{
    spares_free(&pool->spares);

    CURLSHcode code = curl_share_cleanup(pool->share);
    assert(code == CURLSHE_OK);
    pool->share = NULL;
    free_when_closed(pool);
}

/* Tells a socket from a later one with the same descriptor. */
static ino_t identity_of(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 ? status.st_ino : 0;
}

static void count_socket(struct pool *pool, int fd, const struct ip_text *peer, const CURL *opener)
{
    struct pool_socket *record = NEW(struct pool_socket);

    *record = (struct pool_socket){
        .fd = fd, .identity = identity_of(fd), .peer = *peer, .opener = opener};
    list_append(&pool->sockets, &record->link);
    pool->context->sockets++;
    pool->context->sockets_changed(pool);
}

static void uncount_socket(struct pool *pool, struct pool_socket *record)
{
    list_remove(&record->link);
    free(record);
    pool->context->sockets--;
    pool->context->sockets_changed(pool);
}

curl_socket_t pool_open_socket(struct pool *pool, const struct curl_sockaddr *address,
                               const CURL *easy)
{
    const struct pool_context *context = pool->context;
    struct ip_text peer = {""};

    if (context->sockets >= context->max_sockets) {
        errno = EMFILE;
        return CURL_SOCKET_BAD;
    }

    int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    if (fd < 0)
        return CURL_SOCKET_BAD;
    if (getnameinfo(&address->addr, address->addrlen, peer.text, sizeof peer.text, NULL, 0,
                    NI_NUMERICHOST) == 0 &&
        !context->proxy)
        route_note(&pool->peers, peer.text);
    count_socket(pool, fd, &peer, easy);
    driver_forget_socket(context->driver, fd);
    return fd;
}

static int local_port_of(int fd)
{
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    } address = {.ipv6 = {0}};

    getsockname(fd, &address.any, &(socklen_t){sizeof address});
    return ntohs(address.any.sa_family == AF_INET ? address.ipv4.sin_port : address.ipv6.sin6_port);
}

int pool_find_socket(const struct pool *pool, const char *peer, int local_port)
{
    LIST_EACH (record, &pool->sockets, struct pool_socket, link) {
        if (record->local_port == 0)
            record->local_port = local_port_of(record->fd);
        if (record->local_port == local_port && strcmp(record->peer.text, peer) == 0)
            return record->fd;
    }
    return -1;
}

void pool_check_sockets(struct pool *pool, const CURL *easy)
{
    LIST_EACH (record, &pool->sockets, struct pool_socket, link) {
        if (record->opener == easy && identity_of(record->fd) != record->identity)
            uncount_socket(pool, record);
    }
}

static int close_socket(void *arg, curl_socket_t fd)
{
    struct pool *pool = arg;

    driver_forget_socket(pool->context->driver, fd);
    LIST_EACH (record, &pool->sockets, struct pool_socket, link) {
        if (record->fd == fd)
            uncount_socket(pool, record);
    }
    free_when_closed(pool);
    return close(fd);
}

static CURL *new_handle(struct pool *pool)
{
    CURL *easy = mem_check(curl_easy_init());

    curl_easy_setopt(easy, CURLOPT_CURLU, pool->url);
    curl_easy_setopt(easy, CURLOPT_SHARE, pool->share);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETDATA, pool);
    /* Requests multiplexed on one connection would share its fate. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    tls_apply(pool->context->tls, easy);
    proxy_apply(pool->context->proxy, pool->tunnel, easy);
    return easy;
}

/* A kept handle finds addresses in the pool's DNS cache. A new one looks for them there only after
 * it has been given some itself. */
CURL *pool_take_handle(struct pool *pool, const struct curl_slist *addresses)
{
    CURL *easy = spares_take(&pool->spares);

    if (easy && strcmp(pool->addresses, addresses->data) == 0)
        return easy;
    if (!easy)
        easy = new_handle(pool);
    driver_use_addresses(easy, addresses);
    free(pool->addresses);
    pool->addresses = mem_strdup(addresses->data);
    return easy;
}

void pool_keep_handle(struct pool *pool, CURL *easy)
{
    curl_easy_setopt(easy, CURLOPT_RESOLVE, NULL);
    spares_keep(&pool->context->spares, &pool->spares, easy);
}

static curl_socket_t refuse_socket(void *arg UNUSED, curlsocktype purpose UNUSED,
                                   struct curl_sockaddr *address UNUSED)
{
    return CURL_SOCKET_BAD;
}

static int refuse_request(void *arg UNUSED, char *peer UNUSED, char *local UNUSED,
                          int peer_port UNUSED, int local_port UNUSED)
{
    return CURL_PREREQFUNC_ABORT;
}

/* libcurl has no call for this. But a transfer that may not connect can only take an idle
 * connection, and aborting it before it sends closes that connection, all without waiting. */
bool pool_close_one(struct pool *pool)
{
    CURL *easy = new_handle(pool);
    size_t before = pool->sockets.count;
    int running;

    driver_forbid_lookups(easy);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, refuse_socket);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, refuse_request);
    curl_multi_add_handle(pool->context->closer, easy);
    curl_multi_perform(pool->context->closer, &running);
    curl_multi_remove_handle(pool->context->closer, easy);
    curl_easy_cleanup(easy);
    return pool->sockets.count < before;
}
