#include "common/base/line_reader.h"

#include <errno.h>

#include "common/base/alloc.h"
#include "common/safe/affix.h"

struct error *refuse_utf16(struct bytes head)
{
	const uint8_t *at = head.data;
	bool has_mark = head.size >= 2 && (memcmp(at, "\xff\xfe", 2) == 0 ||
					   memcmp(at, "\xfe\xff", 2) == 0);
	// Without the mark, ASCII characters alternate with NUL bytes.
	bool alternates = head.size >= 4 && !at[0] != !at[1] &&
			  !at[0] == !at[2] && !at[1] == !at[3];
	return has_mark || alternates
		       ? error_new("the text is UTF-16; save it as UTF-8, or "
				   "convert it with 'iconv -f UTF-16 -t UTF-8'")
		       : NULL;
}

static void accept_text(struct line_reader *reader, char *text, size_t size)
{
	reader->failure =
		refuse_utf16((struct bytes){ (const uint8_t *)text, size });
	if (!reader->failure && strlen(text) != size)
		reader->failure =
			error_new("it holds NUL bytes, so it is not text");
	reader->rest = reader->failure ? NULL : text;
}

struct line_reader line_reader_of_text(char *text, size_t size)
{
	struct line_reader reader = { 0 };
	accept_text(&reader, text, size);
	return reader;
}

struct line_reader line_reader_of_stream(FILE *stream)
{
	return (struct line_reader){ .stream = stream };
}

void line_reader_deinit(struct line_reader *reader)
{
	free(reader->buffer);
	error_destroy(reader->failure);
	*reader = (struct line_reader){ 0 };
}

// Reads up to the next LF. That is several lines if they end with CR alone.
static void refill(struct line_reader *reader)
{
	reader->rest = NULL;
	if (!reader->stream || reader->failure)
		return;
	ssize_t size =
		getline(&reader->buffer, &reader->capacity, reader->stream);
	if (ferror(reader->stream))
		reader->failure = error_from_errno(errno, "reading failed");
	else if (size > 0)
		accept_text(reader, reader->buffer, size);
}

char *line_reader_next(struct line_reader *reader)
{
	if (!reader->rest || !*reader->rest)
		refill(reader);
	if (!reader->rest)
		return NULL;
	// Files that were joined with cat have a mark in the middle too.
	char *line = reader->rest + byte_order_mark_length(reader->rest);
	char *end = line + strcspn(line, "\r\n");
	reader->number++;
	reader->has_line_end = *end;
	reader->rest = end + (starts_with(end, "\r\n") ? 2 : *end != '\0');
	reader->had_trailing_blank = end > line && strchr(BLANKS, end[-1]);
	while (end > line && strchr(BLANKS, end[-1]))
		end--;
	*end = '\0';
	return line;
}

struct error *line_reader_failure(struct line_reader *reader, const char *name)
{
	return reader->failure ? error_wrap(TAKE(reader->failure),
					    "cannot read %s", name)
			       : NULL;
}
