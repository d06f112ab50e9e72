/* reference.h: the manual page of the settings, written from their table. */
#pragma once

#include "base/buf.h"

/* Appends what docs/settings.md must hold. */
void reference_write(struct buf *out);
