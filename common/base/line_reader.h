// common/base/line_reader.h: the lines of a text file that a person or another
// program wrote.
//
// A file gives the same lines however it was saved. A line ends with LF, CRLF
// or CR. A UTF-8 byte-order mark at its start, and the spaces and tabs at its
// end, are removed. Blanks at its start stay.
#ifndef ERPROF_LINE_READER_H
#define ERPROF_LINE_READER_H

#include <stdio.h>

#include "common/base/error.h"
#include "common/safe/reader.h"

#define BLANKS " \t" // What separates the words of a line.

struct line_reader {
	// These three describe the line that was returned last.
	size_t number; // The first is 1.
	bool has_line_end; // False if the file ends in the middle of it.
	bool had_trailing_blank;

	char *rest; // The text that has not been returned yet, or NULL.
	FILE *stream; // NULL if all of the text is in memory.
	char *buffer; // What was last read from the stream.
	size_t capacity;
	struct error *failure;
};

// `text` has a NUL after its `size` bytes. It is cut up in place, so the lines
// last as long as it does.
struct line_reader line_reader_of_text(char *text, size_t size);

// Reads no further than it must, so the stream may be a terminal or a pipe. A
// line lasts until the next one is read. The caller closes the stream.
struct line_reader line_reader_of_stream(FILE *stream);

void line_reader_deinit(struct line_reader *reader);

// Returns NULL at the end of the file, or after a failure.
char *line_reader_next(struct line_reader *reader);

// Hands over the failure that ended the reading early, if there was one: a read
// error, UTF-16, or a NUL byte. `name` is the file's, for the message.
struct error *line_reader_failure(struct line_reader *reader, const char *name);

// Fails if a file that starts with these bytes is UTF-16 text.
struct error *refuse_utf16(struct bytes head);

#endif
