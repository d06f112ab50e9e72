#include "base/log.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/text.h"
#include "base/timestamp.h"

/* The one piece of process-wide state, as stderr itself is. */
static _Atomic enum log_level threshold = LOG_LEVEL_INFO;
static _Atomic enum log_format line_format = LOG_FORMAT_TEXT;

const char *const log_level_names[] = {"debug", "info", "warn", "error", NULL};
const char *const log_format_names[] = {"text", "json", NULL};

void log_configure(enum log_level level, enum log_format format)
{
    threshold = level;
    line_format = format;
}

static void add_on_one_line(struct buf *line, struct span message)
{
    while (message.size > 0) {
        struct span character = {message.data, text_character_size(message)};

        if (character.size == 0 || text_has_control(character))
            buf_printf(line, "\\x%02x", (unsigned char)message.data[0]);
        else
            buf_add_span(line, character);
        message = span_after(message, MAX(character.size, 1));
    }
}

void log_write(enum log_level level, const char *format, ...)
{
    struct buf message = {0};
    struct buf line = {0};
    va_list arguments;

    if (level < threshold)
        return;
    va_start(arguments, format);
    buf_vprintf(&message, format, arguments);
    va_end(arguments);

    struct timestamp_text now = timestamp_format(clock_wall());
    if (line_format == LOG_FORMAT_JSON) {
        buf_printf(&line, "{\"time\":\"%s\",\"level\":\"%s\",\"message\":", now.text,
                   log_level_names[level]);
        text_add_json(&line, buf_span(&message));
        buf_add_char(&line, '}');
    } else {
        buf_printf(&line, "%s %-5s ", now.text, log_level_names[level]);
        add_on_one_line(&line, buf_span(&message));
    }
    buf_add_char(&line, '\n');
    fwrite(line.data, 1, line.size, stderr);
    buf_free(&message);
    buf_free(&line);
}
