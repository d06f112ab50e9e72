#include "ops/answers.h"

#include <openssl/sha.h>

#include "base/mem.h"
#include "base/timer.h"
#include "ops/call.h"
#include "policy/vault.h"

#define POLL_GAP (100 * MILLISECOND)

enum {
    MOST_POLLS = 120 /* longer than a claim lasts */
};

struct answers {
    struct list waiting;
    struct timer poll;
};

const struct field answer_fields[] = {
    {"secret", FIELD_KEY, .required = true},
    {"claim", FIELD_KEY},
    {"tenant", FIELD_NAME},
    {"answer", FIELD_TEXT, .max = INT32_MAX},
    {0},
};

static void poll_again(void *arg)
{
    struct answers *answers = arg;

    for (struct op_call *call; (call = LIST_TAKE(&answers->waiting, struct op_call, link));)
        answers_claim(call);
}

struct answers *answers_new(struct event_base *loop)
{
    struct answers *answers = NEW(struct answers);

    timer_init(&answers->poll, loop, poll_again, answers);
    return answers;
}

void answers_free(struct answers *answers)
{
    struct error err;

    op_refuse_while_stopping(&err);
    for (struct op_call *call; (call = LIST_TAKE(&answers->waiting, struct op_call, link));)
        op_fail(call, &err);
    timer_destroy(&answers->poll);
    free(answers);
}

/* One half of the secret's SHA-512 is the key, and a hash of another kind names the row. */
static struct vault vault_of(const struct op_call *call)
{
    const char *secret = op_text(call, "secret");
    unsigned char digest[SHA512_DIGEST_LENGTH];
    struct vault vault = {.keys[0].id = "00000000", .count = 1};

    SHA512((const unsigned char *)secret, strlen(secret), digest);
    memcpy(vault.keys[0].bytes, digest, VAULT_KEY_SIZE);
    return vault;
}

static void set_hash(struct op_call *call)
{
    char *hash = key_hash_in_hex(op_text(call, "secret"));

    json_object_set_new(call->values, "hash", json_string(hash));
    free(hash);
}

static void finish_with_text(struct op_call *call, const char *text, bool existed)
{
    struct op_result shown = {.existed = existed, .holds_secret = existed};

    buf_add_text(&shown.body, text);
    op_finish(call, &shown);
}

static void finish_with_answer(struct op_call *call, const char *sealed)
{
    const struct vault vault = vault_of(call);
    struct error err;
    char *answer = vault_open(&vault, "", sealed, &err);

    if (answer)
        finish_with_text(call, answer, true);
    else
        op_fail(call, &err);
    mem_free_secret(answer);
}

static void on_claimed(struct op_call *call, const struct db_result *result)
{
    struct answers *answers = call->services->answers;
    struct db_rows row;

    if (!op_find_row(&row, call, result))
        return;

    const char *claim = db_read_text(&row);
    const char *sealed = db_read_text(&row);
    if (claim) {
        finish_with_text(call, claim, false);
    } else if (sealed) {
        finish_with_answer(call, sealed);
    } else if (++call->tries < MOST_POLLS) {
        list_append(&answers->waiting, &call->link);
        timer_hasten(&answers->poll, POLL_GAP);
    } else {
        struct error err;

        error_set_code(&err, ERROR_UNAVAILABLE, "overloaded",
                       "a request with this Idempotency-Key is still under way; try again shortly");
        op_fail(call, &err);
    }
}

void answers_claim(struct op_call *call)
{
    set_hash(call);
    op_query(call, call->op->sql, on_claimed);
}

void answers_keep(struct op_call *call)
{
    const struct vault vault = vault_of(call);
    const char *answer = op_text(call, "answer");
    char *sealed = answer ? vault_seal(&vault, "", answer) : NULL;

    set_hash(call);
    json_object_set_new(call->values, "sealed", json_pack("s?", sealed));
    free(sealed);
    op_give_nothing(call);
}
