// analyzer/export/gzip.h: compression for the exports that need it.
#ifndef ERPROF_EXPORT_GZIP_H
#define ERPROF_EXPORT_GZIP_H

#include "common/base/buffer.h"
#include "common/base/error.h"

// Replaces the contents with a gzip file of them.
struct error *buffer_compress(struct buffer *buffer);

#endif
