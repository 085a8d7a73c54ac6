// common/base/text.h: UTF-8, and making other people's text safe to show.
#ifndef ERPROF_TEXT_H
#define ERPROF_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "common/safe/affix.h"

// The length of the valid UTF-8 character that starts `text`, or 0.
size_t text_utf8_length(const char *text);

// A new copy in which control characters and invalid UTF-8 are spelled \xNN,
// so that it cannot command a terminal.
char *text_printable(const char *text);

// The same, but line feeds stay.
char *text_printable_lines(const char *text);

#endif
