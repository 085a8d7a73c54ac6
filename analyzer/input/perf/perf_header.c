#include "analyzer/input/perf/perf_header.h"

#include "common/safe/recording/manifest.h"

#define MAGIC "PERFILE2"
#define SWAPPED_MAGIC "2ELIFREP"
#define OLD_MAGIC "PERFFILE"

enum {
	MAGIC_SIZE = 8,
	PIPE_HEADER_SIZE = 16,
	MAX_EVENTS = 1024,
	MAX_IDS_OF_EVENT = 1 << 20, // One for each CPU and thread.
	MAX_BUILD_ID_SIZE = 20,
	MISC_BUILD_ID_SIZE = 1 << 15,
};

enum feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUDESC = 8,
	FEATURE_CPUID = 9,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_DIR_FORMAT = 24,
};

struct section {
	uint64_t offset, size;
};

struct file_header {
	char magic[MAGIC_SIZE];
	uint64_t size, attr_size;
	struct section attrs, data, event_types;
	uint64_t features; // The first 64 of 256 bits.
};

void perf_header_deinit(struct perf_header *header)
{
	vector_deinit(&header->events);
	index_map_deinit(&header->event_by_id);
	vector_deinit(&header->facts);
	vector_deinit(&header->command_line);
	string_table_deinit(&header->binaries);
	vector_deinit(&header->build_ids);
}

static bool begins_with_magic(struct bytes file, const char *magic)
{
	return file.size >= MAGIC_SIZE &&
	       memcmp(file.data, magic, MAGIC_SIZE) == 0;
}

bool perf_header_has_magic(struct bytes file)
{
	return begins_with_magic(file, MAGIC) ||
	       begins_with_magic(file, SWAPPED_MAGIC) ||
	       begins_with_magic(file, OLD_MAGIC);
}

// Returns as much of the section as lies within the file.
static struct reader open_section(struct bytes file, struct section section)
{
	size_t offset = MIN(section.offset, file.size);
	return (struct reader){ .data = file.data + offset,
				.size = MIN(section.size, file.size - offset) };
}

// Returns a reader for the next `size` bytes; an empty one if fewer remain.
static struct reader take_part(struct reader *r, size_t size)
{
	const uint8_t *data = reader_take(r, size);
	return (struct reader){ .data = data, .size = data ? size : 0 };
}

// perf stores a string as a 32-bit size and then that many bytes, padded with
// NULs. Returns NULL for a damaged one.
static const char *take_string(struct reader *r)
{
	uint32_t size = 0;
	reader_u32(r, &size);
	struct reader text = take_part(r, size);
	return kernel_record_string(&text);
}

// perf opens an event once for each CPU or thread, and each copy has its own
// id. The file's `attr` may be older or newer than ours, and so of another
// size.
static struct error *add_event(struct perf_header *header, struct reader attr,
			       struct reader ids)
{
	if (attr.size < PERF_ATTR_SIZE_VER0 ||
	    header->events.count == MAX_EVENTS)
		return error_new("its list of events is damaged, or has more "
				 "than %d",
				 MAX_EVENTS);
	struct perf_event event = { 0 };
	memcpy(&event.attr, attr.data, MIN(attr.size, sizeof(event.attr)));
	ids.size =
		MIN(ids.size, ids.offset + MAX_IDS_OF_EVENT * sizeof(uint64_t));
	for (uint64_t id; reader_u64(&ids, &id);)
		index_map_intern(&header->event_by_id, id,
				 header->events.count);
	vector_push(&header->events, event);
	return NULL;
}

// Older versions of perf do not state a build-id's size, and always store 20
// bytes. If a path occurs twice, its first build-id is kept.
static void add_build_id(struct perf_header *header,
			 struct kernel_record record)
{
	struct {
		uint32_t pid;
		uint8_t bytes[MAX_BUILD_ID_SIZE];
		uint8_t size, reserved[3];
	} fields = { 0 };
	const uint8_t *bytes = record.body.data + sizeof(fields.pid);
	const char *path = reader_copy(&record.body, &fields, sizeof(fields))
				   ? kernel_record_string(&record.body)
				   : NULL;
	size_t size = record.misc & MISC_BUILD_ID_SIZE ? fields.size
						       : MAX_BUILD_ID_SIZE;
	if (!path || size > MAX_BUILD_ID_SIZE)
		return;
	uint32_t index = string_table_intern(&header->binaries, path);
	if (index == header->build_ids.count)
		vector_push(&header->build_ids, (struct bytes){ bytes, size });
}

// Reads FEATURE_EVENT_DESC, which lists the events again in the same order.
// Each has its attr, its number of ids, its name, and then those ids.
static void name_events(struct perf_header *header, struct reader r)
{
	uint32_t count = 0, attr_size = 0, id_count;
	reader_u32(&r, &count);
	reader_u32(&r, &attr_size);
	for (size_t i = 0; i < MIN(count, header->events.count); i++) {
		if (!reader_take(&r, attr_size) || !reader_u32(&r, &id_count))
			return;
		header->events.items[i].name = take_string(&r);
		reader_take(&r, id_count * sizeof(uint64_t));
	}
}

// "Feature" is perf's word for an optional section of the header.
static struct error *add_feature(struct perf_header *header, uint64_t feature,
				 struct reader r)
{
	static const char *const keys[] = {
		[FEATURE_HOSTNAME] = MANIFEST_HOST,
		[FEATURE_OSRELEASE] = MANIFEST_KERNEL,
		[FEATURE_VERSION] = MANIFEST_WRITER,
		[FEATURE_ARCH] = MANIFEST_ARCH,
		[FEATURE_CPUDESC] = MANIFEST_CPU_NAME,
		[FEATURE_CPUID] = MANIFEST_CPU_ID,
	};
	const char *text;
	struct kernel_record record;
	switch (feature) {
	case FEATURE_BUILD_ID:
		while (perf_record_next(&r, &record))
			add_build_id(header, record);
		break;
	case FEATURE_NRCPUS:
		reader_u32(&r, &header->cpu_count);
		break;
	case FEATURE_CMDLINE:
		reader_take(&r, sizeof(uint32_t));
		while ((text = take_string(&r)))
			vector_push(&header->command_line, text);
		break;
	case FEATURE_EVENT_DESC:
		name_events(header, r);
		break;
	case FEATURE_DIR_FORMAT:
		return error_new("perf's directory format cannot be read; "
				 "record without --threads");
	default:
		if (feature < ARRAY_SIZE(keys) && keys[feature] &&
		    (text = take_string(&r)))
			vector_push(&header->facts,
				    (struct fact){ keys[feature], text });
	}
	return NULL;
}

// A table follows the records. For each bit that is set in `features`, it gives
// the offset and size of that feature's section.
static struct error *read_features(struct perf_header *header,
				   struct bytes file,
				   const struct file_header *fields)
{
	struct reader table = open_section(
		file, (struct section){ fields->data.offset + fields->data.size,
					UINT64_MAX });
	struct error *err = NULL;
	for (uint64_t left = fields->features; left && !err; left &= left - 1) {
		struct section section;
		if (!reader_copy(&table, &section, sizeof(section))) {
			header->is_cut = true;
			break;
		}
		struct reader contents = open_section(file, section);
		header->is_cut |= contents.size < section.size;
		err = add_feature(header, __builtin_ctzll(left), contents);
	}
	return err;
}

struct error *perf_header_read(struct perf_header *header, struct bytes file,
			       struct bytes *records_ret)
{
	if (begins_with_magic(file, SWAPPED_MAGIC))
		return error_new("this perf.data has the other byte order "
				 "(big-endian), which cannot be read");
	if (begins_with_magic(file, OLD_MAGIC))
		return error_new("this perf.data has the format of before "
				 "Linux 3.4, which cannot be read");

	struct file_header fields = { 0 };
	memcpy(&fields, file.data, MIN(file.size, sizeof(fields)));
	if (fields.size == PIPE_HEADER_SIZE && file.size >= PIPE_HEADER_SIZE) {
		*records_ret = (struct bytes){ file.data + PIPE_HEADER_SIZE,
					       file.size - PIPE_HEADER_SIZE };
		return NULL;
	}
	if (file.size < sizeof(fields) ||
	    fields.attr_size < sizeof(struct section))
		return error_new("the header of this perf.data is damaged");

	struct reader attrs = open_section(file, fields.attrs);
	while (reader_left(&attrs) >= fields.attr_size) {
		struct section ids = { 0 };
		struct reader attr =
			take_part(&attrs, fields.attr_size - sizeof(ids));
		reader_copy(&attrs, &ids, sizeof(ids));
		struct error *err =
			add_event(header, attr, open_section(file, ids));
		if (err)
			return err;
	}

	// perf writes the size of the records, and the features, only when it
	// ends. Until then the records run to the end of the file.
	header->is_unfinished = !fields.data.size;
	struct reader records = open_section(
		file, (struct section){ fields.data.offset,
					fields.data.size ?: UINT64_MAX });
	*records_ret = (struct bytes){ records.data, records.size };
	return header->is_unfinished ? NULL
				     : read_features(header, file, &fields);
}

// In a pipe, perf may send an event's name in a record of its own. That has the
// kind of update, one of the event's ids, and the name.
static void update_event(struct perf_header *header, uint64_t kind,
			 struct reader r)
{
	enum {
		UPDATE_NAME = 2
	};
	uint64_t id;
	if (kind != UPDATE_NAME || !reader_u64(&r, &id))
		return;
	uint32_t index = index_map_find(&header->event_by_id, id);
	if (index != INDEX_NONE)
		header->events.items[index].name = kernel_record_string(&r);
}

struct error *perf_header_add(struct perf_header *header,
			      struct kernel_record record)
{
	uint64_t first = 0;
	struct reader rest = record.body;
	reader_u64(&rest, &first);
	switch (record.type) {
	case TOOL_RECORD_ATTR:
		// The record holds an attr and then the event's ids. The attr's
		// second 32-bit field is its own size.
		rest = take_part(&record.body, first >> 32);
		return add_event(header, rest, record.body);
	case TOOL_RECORD_EVENT_UPDATE:
		update_event(header, first, rest);
		return NULL;
	case TOOL_RECORD_FEATURE:
		return add_feature(header, first, rest);
	case TOOL_RECORD_BUILD_ID:
		add_build_id(header, record);
		return NULL;
	case TOOL_RECORD_AUXTRACE_INFO:
	case TOOL_RECORD_AUXTRACE:
		return error_new(
			"it holds a processor trace (Intel PT, Arm SPE "
			"or CoreSight), which cannot be read; 'perf "
			"inject --itrace --strip' turns one into samples");
	default:
		return NULL;
	}
}

struct perf_event *perf_header_event(const struct perf_header *header,
				     const struct kernel_record *record)
{
	struct perf_event *events = header->events.items;
	if (header->events.count <= 1)
		return events;
	// perf makes sure that all events have the id in the same place.
	uint64_t id;
	uint32_t index =
		kernel_record_event_id(record, events[0].attr.sample_type, &id)
			? index_map_find(&header->event_by_id, id)
			: INDEX_NONE;
	if (index != INDEX_NONE)
		return &events[index];
	// For a process that was already running, perf itself writes records of
	// its threads and mappings. They have no valid id, and are laid out as
	// the first event's.
	return record->type == PERF_RECORD_SAMPLE ? NULL : events;
}
