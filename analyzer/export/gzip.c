#include "analyzer/export/gzip.h"

#include <zlib.h>

enum {
	// Adding 16 makes zlib write a gzip header and trailer.
	GZIP_WINDOW_BITS = MAX_WBITS + 16,
};

struct error *buffer_compress(struct buffer *buffer)
{
	if (buffer->count > INT32_MAX)
		return error_new("the export would hold more than 2 GB; select "
				 "less, with -time_select or -thread_select");
	z_stream stream = { .next_in = buffer->items,
			    .avail_in = buffer->count };
	int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
				  GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
				  Z_DEFAULT_STRATEGY);
	if (status != Z_OK)
		return error_new("cannot compress: %s", zError(status));

	size_t capacity = deflateBound(&stream, buffer->count);
	AUTO_FREE uint8_t *packed = xmalloc(capacity);
	stream.next_out = packed;
	stream.avail_out = capacity;
	status = deflate(&stream, Z_FINISH);
	deflateEnd(&stream);
	if (status != Z_STREAM_END)
		return error_new("cannot compress: %s", zError(status));
	free(buffer->items);
	*buffer = (struct buffer){ TAKE(packed), stream.total_out, capacity };
	return NULL;
}
