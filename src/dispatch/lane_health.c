#include "dispatch/lane_health.h"

#include "base/log.h"
#include "base/mem.h"
#include "dispatch/dispatcher.h"

enum {
    MOST_SAVED = 1000
};

static void log_breaker(const struct lane *lane, bool was_open)
{
    bool open = lane->seat.throttle.health.probe_gap > 0;

    if (open && !was_open) {
        log_info("endpoint %s: breaker opened: %s", id_format("ep", lane->id).text,
                 lane->news.last_error ? lane->news.last_error : "it keeps failing");
    } else if (was_open && !open) {
        log_info("endpoint %s: breaker closed", id_format("ep", lane->id).text);
    }
}

/* The owner will see failures for itself. It may never see another success or Retry-After. */
static void tell_owner(const struct lane *lane)
{
    const struct health *health = &lane->seat.throttle.health;
    struct result *news = result_new(RESULT_NEWS, &(struct delivery_id){.endpoint = lane->id}, 0);

    news->hold_until = health->hold_until;
    news->succeeded_at = health->last_success_at;
    settle_add(lane->dispatcher, news);
}

static void note_news(struct lane *lane, const struct health *before, const char *error)
{
    struct health_news *news = &lane->news;
    bool failing = lane->seat.throttle.health.failures > 0;

    if (failing && error) {
        free(news->last_error);
        news->last_error = mem_strdup(error);
    } else if (!failing && before->failures >= lane->dispatcher->config->alert_after_failures) {
        free(news->ended_error);
        news->ended_error = mem_strdup(news->last_error);
        news->ended_since = before->failing_since;
    }
}

void lane_health_changed(struct lane *lane, const struct health *before, const char *error)
{
    struct list *to_save = &lane->dispatcher->lanes.to_save;

    if (!lane->owned) {
        tell_owner(lane);
        return;
    }
    note_news(lane, before, error);
    log_breaker(lane, before->probe_gap > 0);
    if (!lane->to_save.list)
        lane_hold(lane);
    if (lane->to_save.list != to_save)
        list_move(to_save, &lane->to_save);
    sweep_review(lane);
}

bool lanes_add_save(struct dispatcher *dispatcher, struct db_call *call)
{
    struct lanes *lanes = &dispatcher->lanes;

    if (lanes->to_save.count == 0)
        return true;

    struct health_columns columns = health_add_save(call, dispatcher->config->alert_after_failures);
    while (lanes->to_save.first && lanes->saving.count < MOST_SAVED) {
        struct lane *lane = LIST_ITEM(lanes->to_save.first, struct lane, to_save);

        health_add_row(&columns, lane->id,
                       &(struct stored_health){lane->health_epoch, lane->seat.throttle.health},
                       &lane->news);
        health_news_clear(&lane->news);
        list_move(&lanes->saving, &lane->to_save);
    }
    return lanes->to_save.count == 0;
}

void lanes_saved(struct dispatcher *dispatcher)
{
    for (struct lane *lane; (lane = LIST_TAKE(&dispatcher->lanes.saving, struct lane, to_save));)
        lane_release(lane);
}

void lanes_pass_on_unsaved(struct dispatcher *dispatcher)
{
    struct lanes *lanes = &dispatcher->lanes;

    for (struct lane *lane; (lane = LIST_TAKE(&lanes->saving, struct lane, to_save)) ||
                            (lane = LIST_TAKE(&lanes->to_save, struct lane, to_save));) {
        tell_owner(lane);
        lane_release(lane);
    }
}
