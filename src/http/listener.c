#include "http/listener.h"

#include <errno.h>
#include <netdb.h>
#include <stdint.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/mem.h"

static bool is_port(const char *text)
{
    size_t digits = strspn(text, "0123456789");

    return digits > 0 && text[digits] == '\0' && strtoul(text, NULL, 10) <= UINT16_MAX;
}

static bool split_address(struct span *host, const char **port, const char *address,
                          struct error *err)
{
    const char *colon = strrchr(address, ':');

    if (!colon || strchr(address, '/') || strchr(colon, ']'))
        return error_set(err, ERROR_INVALID, "expected host:port, such as 127.0.0.1:8470");
    *host = (struct span){address, (size_t)(colon - address)};
    *port = colon + 1;
    if (span_starts_with(*host, "[") && colon[-1] == ']')
        *host = (struct span){address + 1, host->size - 2};
    else if (memchr(host->data, ':', host->size))
        return error_set(err, ERROR_INVALID, "an IPv6 address needs brackets, as in [::1]:8470");
    if (!is_port(*port))
        return error_set(err, ERROR_INVALID, "the port must be a number from 0 to 65535");
    return true;
}

static bool look_up(struct addrinfo **found, const char *address, struct error *err)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct span host = {0};
    const char *port = NULL;

    if (!split_address(&host, &port, address, err))
        return false;

    char *name = host.size > 0 ? mem_copy(host.data, host.size) : mem_strdup("0.0.0.0");
    int status = getaddrinfo(name, port, &hints, found);
    free(name);
    return status == 0 || error_set(err, ERROR_INVALID, "bad host: %s", gai_strerror(status));
}

static bool switch_on(int fd, int option)
{
    return setsockopt(fd, SOL_SOCKET, option, &(int){1}, sizeof(int)) == 0;
}

/* Returns the socket, or a negated errno. */
static int listen_at(const struct addrinfo *address, bool share_port)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (fd < 0)
        return -errno;
    if (switch_on(fd, SO_REUSEADDR) && (!share_port || switch_on(fd, SO_REUSEPORT)) &&
        bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;

    int cause = errno;
    close(fd);
    return -cause;
}

static const char *explain(int cause)
{
    switch (cause) {
    case EADDRINUSE:
        return "address already in use: another program, perhaps another hookd, has that port";
    case EADDRNOTAVAIL:
        return "this machine has no such address";
    case EACCES:
        return "permission denied: a port below 1024 needs root or CAP_NET_BIND_SERVICE";
    default:
        return strerror(cause);
    }
}

static int listen_at_first(const struct addrinfo *addresses, bool share_port, struct error *err)
{
    int result = -EADDRNOTAVAIL;

    /* A port in use ends the search, or a second daemon would take the name's other address. */
    for (; addresses && result < 0 && result != -EADDRINUSE; addresses = addresses->ai_next)
        result = listen_at(addresses, share_port);
    if (result < 0)
        error_set(err, ERROR_UNAVAILABLE, "%s", explain(-result));
    return MAX(result, -1);
}

int listener_open(const char *address, bool share_port, struct error *err)
{
    struct addrinfo *found = NULL;
    int fd = -1;

    if (look_up(&found, address, err)) {
        fd = listen_at_first(found, share_port, err);
        freeaddrinfo(found);
    }
    if (fd < 0)
        error_wrap(err, "cannot listen on %s", address);
    return fd;
}

void listener_describe(struct buf *out, int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";

    getsockname(fd, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    buf_printf(out, address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}
