/* payload.h: reads the events of claimed attempts, each once, and sends the attempts. */
#pragma once

#include "base/list.h"

struct dispatcher;

/* Takes every attempt in the list. */
void payloads_load(struct dispatcher *dispatcher, struct list *attempts);
