/* ledger.h: the memory that one generator, one receiver and the driver share.
 *
 * The C programs only write down what happened; the driver does all the arithmetic afterwards.
 * The file is sparse, so only what is written costs memory. driver/ledger.py mirrors the layout. */
#pragma once

#include <stdatomic.h>

#include "base/clock.h"

#define LEDGER_EVENTS (1 << 24)
#define LEDGER_ARRIVALS (1 << 25)

/* Each payload starts with this, then its sequence number and its time, in hexadecimal. */
#define STAMP_PREFIX "{\"stamp\":\""
#define STAMP_SEQUENCE_DIGITS 8
#define STAMP_TIME_DIGITS 16

struct arrival {
    usec at;
    usec latency; /* since the event was meant to be published */
    uint32_t sequence;
    uint32_t endpoint;
    uint32_t status; /* as answered; 0 until then */
    uint32_t held;   /* requests that were waiting for an answer when it came */
};

struct ledger {
    /* By the driver: how to treat the requests that arrive from now on. */
    _Atomic int64_t reply_status;
    _Atomic usec reply_delay; /* NEVER hangs */

    /* By the generator, in events. A refusal is any answer but 202, or none. */
    _Atomic int64_t published, accepted, refused;

    /* By the receiver. */
    _Atomic int64_t arrived, succeeded, held, malformed, connections;
    char tls_group[48];

    uint32_t accept_latency[LEDGER_EVENTS]; /* by sequence number; 0 unless accepted */
    struct arrival arrivals[LEDGER_ARRIVALS];
};

/* Maps the inherited file until the process ends. */
struct ledger *ledger_map(int fd);
