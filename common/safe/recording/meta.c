#include "common/safe/recording/meta.h"

#include <string.h>

#include "common/safe/macros.h"

enum field_type {
	FIELD_END,
	FIELD_NUMBER,
	FIELD_STRING,
	FIELD_BYTES
};

struct field {
	enum field_type type;
	size_t offset;
};

#define FIELD(member)                                          \
	{                                                      \
		_Generic(((struct meta_record *)0)->member,  \
			 uint64_t : FIELD_NUMBER,            \
			 const char * : FIELD_STRING,        \
			 struct bytes : FIELD_BYTES),        \
		offsetof(struct meta_record, member) \
	}

enum {
	MAX_FIELDS = 14
};

// The fields of each type of record, in the order in which they are stored.
static const struct field layouts[][MAX_FIELDS + 1] = {
	[RECORD_IMAGE] = {
		FIELD(image.time_ns), FIELD(image.pid), FIELD(image.parent_pid),
		FIELD(image.origin), FIELD(image.arch),
		FIELD(image.signature_mask), FIELD(image.path),
		FIELD(image.arguments), FIELD(image.identity.pid_namespace),
		FIELD(image.identity.start_ticks),
	},
	[RECORD_MAPPING] = {
		FIELD(mapping.time_ns), FIELD(mapping.start), FIELD(mapping.size),
		FIELD(mapping.file_offset), FIELD(mapping.flags),
		FIELD(mapping.path), FIELD(mapping.build_id),
		FIELD(mapping.file_size), FIELD(mapping.file_mtime_ns),
		FIELD(mapping.contents),
	},
	[RECORD_THREAD] = {
		FIELD(thread.time_ns), FIELD(thread.tid),
		FIELD(thread.start_time_ns), FIELD(thread.cpu_ns),
		FIELD(thread.flags), FIELD(thread.name),
	},
	[RECORD_USAGE] = {
		FIELD(usage.time_ns), FIELD(usage.reason), FIELD(usage.paused),
		FIELD(usage.user_ns), FIELD(usage.system_ns),
		FIELD(usage.max_rss_kb), FIELD(usage.minor_faults),
		FIELD(usage.major_faults), FIELD(usage.voluntary_switches),
		FIELD(usage.involuntary_switches), FIELD(usage.input_blocks),
		FIELD(usage.output_blocks), FIELD(usage.label),
		FIELD(usage.time_source),
	},
	[RECORD_COUNTER] = {
		FIELD(counter.time_ns), FIELD(counter.tid), FIELD(counter.tag),
		FIELD(counter.count), FIELD(counter.enabled_ns),
		FIELD(counter.running_ns),
	},
	[RECORD_NOTE] = { FIELD(note.time_ns), FIELD(note.text) },
};

static void write_sized(struct writer *out, const void *data, size_t size)
{
	writer_varint(out, size);
	writer_bytes(out, data, size);
}

void meta_encode(const struct meta_record *record, struct writer *out)
{
	writer_varint(out, record->type);
	for (const struct field *f = layouts[record->type]; f->type; f++) {
		const void *member = (const char *)record + f->offset;
		if (f->type == FIELD_NUMBER) {
			writer_varint(out, *(const uint64_t *)member);
		} else if (f->type == FIELD_STRING) {
			// The NUL is stored too, so that a reader can use the
			// string in place.
			const char *text = *(const char *const *)member;
			write_sized(out, text, text ? strlen(text) + 1 : 0);
		} else {
			const struct bytes *bytes = member;
			write_sized(out, bytes->data, bytes->size);
		}
	}
}

// A record of an older format ends early. The fields that it lacks read as zero
// or empty.
static bool read_field(struct reader *in, enum field_type type, void *member)
{
	uint64_t number = 0;
	if (reader_left(in) && !reader_varint(in, &number))
		return false;
	if (type == FIELD_NUMBER) {
		*(uint64_t *)member = number;
		return true;
	}

	const uint8_t *data = reader_take(in, number);
	if (!data)
		return false;
	if (type == FIELD_BYTES) {
		*(struct bytes *)member = (struct bytes){ data, number };
		return true;
	}
	*(const char **)member = number ? (const char *)data : "";
	return !number || data[number - 1] == '\0';
}

enum meta_status meta_decode(struct bytes record, struct meta_record *ret)
{
	struct reader in = reader_of(record);
	uint64_t type;
	if (!reader_varint(&in, &type))
		return META_DAMAGED;
	if (type >= ARRAY_SIZE(layouts) || !layouts[type][0].type)
		return META_UNKNOWN_TYPE;

	ret->type = type;
	for (const struct field *f = layouts[type]; f->type; f++) {
		if (!read_field(&in, f->type, (char *)ret + f->offset))
			return META_DAMAGED;
	}
	return META_OK;
}
