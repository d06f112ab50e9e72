#include "payload.h"

#include <inttypes.h>

#include "ledger.h"

#define STAMP_SIZE (sizeof STAMP_PREFIX - 1 + STAMP_SEQUENCE_DIGITS + STAMP_TIME_DIGITS)
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static const char *const words[] = {
    "walnut", "linen",  "copper", "kettle",  "lantern", "slate",   "wool",    "ceramic",
    "desk",   "garden", "travel", "folding", "large",   "compact", "blanket", "shelf",
    "café",   "indigo", "cable",  "brush",   "winter",  "frame",   "bottle",  "oak",
};

uint64_t payload_scramble(uint64_t number)
{
    /* Each step can be undone, so no two inputs meet. */
    for (int round = 0; round < 3; round++)
        number = (number ^ number >> 31) * GOLDEN_RATIO + 1;
    return number ^ number >> 31;
}

static uint64_t draw(uint64_t *state)
{
    return payload_scramble(++*state);
}

static const char *draw_word(uint64_t *state)
{
    return words[draw(state) % COUNT_OF(words)];
}

static void add_item(struct buf *out, uint64_t *state)
{
    buf_printf(out, "{\"id\":\"li_%016" PRIx64 "\",", draw(state));
    buf_printf(out, "\"sku\":\"%08" PRIX32 "\",", (uint32_t)draw(state));
    buf_printf(out, "\"name\":\"%s", draw_word(state));
    for (uint64_t more = 1 + draw(state) % 4; more > 0; more--)
        buf_printf(out, " %s", draw_word(state));
    buf_printf(out, "\",\"quantity\":%" PRIu64 ",", 1 + draw(state) % 9);
    buf_printf(out, "\"amount\":%" PRIu64 ",", draw(state) % 100000);
    buf_printf(out, "\"gift\":%s}", draw(state) % 4 ? "false" : "true");
}

/* As many items as fit, then a token of random letters that fills the rest. */
static void make_tail(struct buf *tail, size_t size, uint64_t *state)
{
    static const char before_token[] = "],\"token\":\"";
    const size_t items_end = size - strlen(before_token) - strlen("\"}");
    size_t fitting;

    buf_printf(tail, "\",\"order\":\"ord_%016" PRIx64 "\",\"items\":[", draw(state));
    do {
        fitting = tail->size;
        if (tail->data[fitting - 1] != '[')
            buf_add_char(tail, ',');
        add_item(tail, state);
    } while (tail->size <= items_end);
    buf_truncate(tail, fitting);
    buf_add_text(tail, before_token);
    while (tail->size < size - strlen("\"}"))
        buf_add_char(tail, (char)('a' + draw(state) % 26));
    buf_add_text(tail, "\"}");
}

void payloads_init(struct payloads *payloads, size_t size)
{
    uint64_t state = 0;

    *payloads = (struct payloads){0};
    for (size_t i = 0; i < PAYLOAD_VARIANTS; i++)
        make_tail(&payloads->tails[i], size - STAMP_SIZE, &state);
}

void payloads_free(struct payloads *payloads)
{
    for (size_t i = 0; i < PAYLOAD_VARIANTS; i++)
        buf_free(&payloads->tails[i]);
}

void payloads_add(const struct payloads *payloads, struct buf *out, uint32_t sequence, usec time)
{
    buf_printf(out, STAMP_PREFIX "%0*" PRIx32 "%0*" PRIx64, STAMP_SEQUENCE_DIGITS, sequence,
               STAMP_TIME_DIGITS, (uint64_t)time);
    buf_add_span(out, buf_span(&payloads->tails[sequence % PAYLOAD_VARIANTS]));
}
