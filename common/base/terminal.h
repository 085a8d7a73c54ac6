// common/base/terminal.h: how wide the user's terminal is.
#ifndef ERPROF_TERMINAL_H
#define ERPROF_TERMINAL_H

#include <stdio.h>

enum {
	USUAL_WIDTH = 80
};

// The columns of the terminal behind `stream`, or 0 if there is none.
size_t terminal_width(FILE *stream);

// From now on, a terminal that has no size is taken for a pipe.
void terminal_ignore_unsized(void);

#endif
