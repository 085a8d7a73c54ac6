// common/base/progress_line.h: a line on the terminal while a user waits.
//
// A thread of its own draws it, so it moves whatever the wait is for. Nothing
// happens unless standard error is a terminal.
#ifndef ERPROF_PROGRESS_LINE_H
#define ERPROF_PROGRESS_LINE_H

#include <stdio.h>

// The line comes once half a second has passed without a progress_line_hide().
// It names the stage of activity.h or else `command`, which is a literal.
void progress_line_show(const char *command);

// Erases it. Call before writing to the terminal, or reading from it.
void progress_line_hide(void);

// The same, unless what is written to `out` cannot reach the terminal.
void progress_line_make_way(FILE *out);

#endif
