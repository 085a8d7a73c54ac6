#include "common/base/terminal.h"

#include <sys/ioctl.h>

static size_t unsized_width = USUAL_WIDTH;

void terminal_ignore_unsized(void)
{
	unsized_width = 0;
}

size_t terminal_width(FILE *stream)
{
	struct winsize size;
	if (ioctl(fileno(stream), TIOCGWINSZ, &size) < 0)
		return 0;
	return size.ws_col ? size.ws_col : unsized_width;
}
