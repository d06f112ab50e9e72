/* progress.h: one line on stderr that is rewritten in place, if that is a terminal. */
#pragma once

#include "base/macros.h"

void progress_show(const char *format, ...) PRINTF_LIKE(1, 2);
void progress_clear(void);
