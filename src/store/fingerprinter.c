#include "store/fingerprinter.h"

#include "base/list.h"
#include "base/mem.h"
#include "base/task.h"
#include "policy/fingerprint.h"

enum {
    MOST_ON_THE_LOOP = 32 * KIB,
    MOST_WAITING = 256 * MIB
};

struct fingerprinter {
    struct event_base *loop;
    struct list jobs; /* the first belongs to `task` */
    struct task *task;
    size_t bytes;
};

struct job {
    struct link link;
    struct fingerprinter *fingerprinter;
    struct payload payload;
    struct fingerprint fingerprint;
    fingerprinted *done;
    void *arg;
    char strings[];
};

static void work_out(void *arg)
{
    struct job *job = arg;
    struct payload *payload = &job->payload;
    json_t *key_fields = payload->key_fields ? json_loads(payload->key_fields, 0, NULL) : NULL;

    job->fingerprint = fingerprint_of(span_of(payload->type), payload->data, key_fields);
    payload->fingerprint = job->fingerprint.text;
    json_decref(key_fields);
}

static void on_worked_out(void *arg);

static void start_next(struct fingerprinter *fingerprinter)
{
    static const struct task_steps steps = {work_out, on_worked_out, free};
    struct job *next = LIST_ITEM(fingerprinter->jobs.first, struct job, link);

    if (next && !fingerprinter->task)
        fingerprinter->task = task_start(fingerprinter->loop, &steps, next);
}

static void on_worked_out(void *arg)
{
    struct job *job = arg;
    struct fingerprinter *fingerprinter = job->fingerprinter;

    list_remove(&job->link);
    fingerprinter->bytes -= job->payload.data.size;
    fingerprinter->task = NULL;
    start_next(fingerprinter);
    job->done(&job->payload, job->arg);
}

void fingerprinter_submit(struct fingerprinter *fingerprinter, const struct payload *payload,
                          fingerprinted *done, void *arg)
{
    if (payload->data.size <= MOST_ON_THE_LOOP) {
        struct job job = {.payload = *payload};

        work_out(&job);
        done(&job.payload, arg);
    } else if (fingerprinter->bytes + payload->data.size > MOST_WAITING) {
        done(NULL, arg);
    } else {
        struct job *job = mem_zalloc(1, sizeof *job + payload_strings_size(payload));

        *job = (struct job){.fingerprinter = fingerprinter, .done = done, .arg = arg};
        job->payload = payload_copy(payload, job->strings);
        list_append(&fingerprinter->jobs, &job->link);
        fingerprinter->bytes += payload->data.size;
        start_next(fingerprinter);
    }
}

struct fingerprinter *fingerprinter_new(struct event_base *loop)
{
    struct fingerprinter *fingerprinter = NEW(struct fingerprinter);

    fingerprinter->loop = loop;
    return fingerprinter;
}

void fingerprinter_free(struct fingerprinter *fingerprinter)
{
    if (!fingerprinter)
        return;
    task_wait(fingerprinter->task, 10 * SECOND); /* so that no thread is at work on exit */
    for (struct job *job; (job = LIST_TAKE(&fingerprinter->jobs, struct job, link));) {
        job->done(NULL, job->arg);
        if (fingerprinter->task)
            task_abandon(fingerprinter->task);
        else
            free(job);
        fingerprinter->task = NULL;
    }
    free(fingerprinter);
}
