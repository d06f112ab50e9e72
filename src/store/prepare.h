/* prepare.h: what must be done to a database before a daemon uses it. Blocks. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "policy/vault.h"

struct store_settings {
    bool migrate;
    struct vault vault;
    size_t max_event_size;
    const usec *retry_gaps;
    size_t retry_gap_count;
    usec retry_window; /* 0 for the default */
};

/* Checks the server, migrates it if allowed, checks the encryption keys, and shares the settings
 * that SQL applies. Only ERROR_UNAVAILABLE is worth another try. */
bool store_prepare(const char *database_url, const struct store_settings *settings,
                   struct error *err) MUST_CHECK;

/* Only shares the settings. Fails in the same way. */
bool store_share(const char *database_url, const struct store_settings *settings,
                 struct error *err) MUST_CHECK;
