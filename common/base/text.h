// common/base/text.h: UTF-8, and making other people's text safe to show.
#ifndef ERPROF_TEXT_H
#define ERPROF_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "common/safe/affix.h"

// The length of the valid UTF-8 character that starts `text`, or 0.
size_t text_utf8_length(const char *text);

// How many columns of a terminal the text fills: two for a wide character, such
// as a Chinese one, and none for a combining one.
size_t text_width(const char *text);

// The same for its first character, whose bytes are `*length_ret`. A byte that
// is not valid UTF-8 counts as a character.
size_t text_character_width(const char *text, size_t *length_ret);

// A new copy in which control characters and invalid UTF-8 are spelled \xNN,
// so that it cannot command a terminal.
char *text_printable(const char *text);

// The same, but line feeds stay.
char *text_printable_lines(const char *text);

#endif
