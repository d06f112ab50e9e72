#include "net/net.h"

#include <openssl/opensslv.h>

#include "base/mem.h"
#include "net/transfer.h"

static struct network_list copy_networks(const struct network_list *list)
{
    if (!list || list->count == 0)
        return (struct network_list){0};
    return (struct network_list){(void *)mem_copy(list->items, list->count * sizeof *list->items),
                                 list->count};
}

/* Any other would ignore the authorities that tls.c hands it, or be handed what it cannot read. */
static bool check_tls_library(struct error *err)
{
    const char *library = curl_version_info(CURLVERSION_NOW)->ssl_version;
    char *ours = mem_printf("OpenSSL/%d.", OPENSSL_VERSION_MAJOR);
    bool same = span_starts_with(span_of(library), ours);

    free(ours);
    return same || error_set(err, ERROR_INVALID,
                             "this libcurl uses %s, and hookd needs one that uses OpenSSL %d: on "
                             "Debian or Ubuntu, build with libcurl4-openssl-dev",
                             library ? library : "no TLS", OPENSSL_VERSION_MAJOR);
}

static bool open_parts(struct net *net, const struct net_options *options, struct error *err)
{
    if (!check_tls_library(err))
        return false;
    net->tls = tls_new(options->ca_file, options->tls_groups, err);
    if (!net->tls)
        return false;
    if (options->proxy_url) {
        net->proxy = proxy_new(options->proxy_url, err);
        if (!net->proxy)
            return false;
    }
    net->resolver = resolver_new(net->loop, RESOLVER_SYSTEM_FILE, options->dns_servers, err);
    return net->resolver != NULL;
}

struct net *net_new(struct event_base *loop, const struct net_options *options, struct error *err)
{
    struct net *net = NEW(struct net);

    net->loop = loop;
    if (!open_parts(net, options, err)) {
        net_free(net);
        return NULL;
    }
    net->allow_networks = copy_networks(options->allow_networks);
    net->driver = driver_new(loop);
    net->pools = pools_new(loop, net->driver, net->tls, net->proxy, &net->allow_networks,
                           options->max_connections);
    return net;
}

void net_free(struct net *net)
{
    if (!net)
        return;
    LIST_EACH (transfer, &net->transfers, struct transfer, link)
        transfer_free(transfer);
    pools_close(net->pools);
    driver_free(net->driver);
    pools_free(net->pools);
    map_free(&net->identities);
    resolver_free(net->resolver);
    proxy_free(net->proxy);
    tls_free(net->tls);
    free(net->allow_networks.items);
    free(net);
}

void net_change_policy(struct net *net, struct tls *trust,
                       const struct network_list *allow_networks)
{
    tls_replace(net->tls, trust);
    free(net->allow_networks.items);
    net->allow_networks = copy_networks(allow_networks);
    pools_retire_all(net->pools);
}

void net_send(struct net *net, const struct net_request *request, net_done *done, void *arg)
{
    transfer_start(net, request, done, arg);
}

unsigned net_idle_connections(const struct net *net, const struct url *url)
{
    return pools_idle_connections(net->pools, url->origin);
}

bool net_reserve_connection(struct net *net, const struct url *url,
                            const struct certificate_texts *identity)
{
    return pools_reserve(net->pools, url->origin, identity && url->https ? identity->name : NULL);
}

void net_forget_reservations(struct net *net)
{
    pools_forget_reservations(net->pools);
}
