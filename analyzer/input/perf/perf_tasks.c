#include "analyzer/input/perf/perf_tasks.h"

#include <sys/mman.h>

#include "common/base/text.h"

#define KERNEL_MAPPING "[kernel.kallsyms]"

enum {
	MAX_INHERITED_MAPPINGS = 4 << 20,
	MISC_MMAP_BUILD_ID = 1 << 14,
};

struct timed_record {
	uint64_t time_ns;
	size_t order;
	struct perf_record record;
};

struct builder {
	struct perf_tasks *tasks;
	struct experiment *experiment;
	enum arch arch;
	uint64_t time_ns; // Of the record at hand.
};

void perf_tasks_deinit(struct perf_tasks *tasks)
{
	vector_deinit(&tasks->pending);
	index_map_deinit(&tasks->sampled_pids);
	index_map_deinit(&tasks->latest_image);
	vector_deinit(&tasks->earlier_image);
	index_map_deinit(&tasks->name_by_tid);
	vector_deinit(&tasks->names);
}

// From the fields that end any record but a sample; 0 if it has none.
static uint64_t time_of(const struct perf_event_attr *attr, struct reader body)
{
	uint64_t type = attr->sample_id_all ? attr->sample_type : 0;
	size_t from_end =
		8 * __builtin_popcountll(
			    type & (PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
				    PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
				    PERF_SAMPLE_IDENTIFIER));
	uint64_t time_ns = 0;
	if ((type & PERF_SAMPLE_TIME) &&
	    reader_take(&body, body.size - from_end))
		reader_u64(&body, &time_ns);
	return time_ns;
}

void perf_tasks_add(struct perf_tasks *tasks, struct experiment *experiment,
		    const struct perf_event_attr *attr,
		    struct perf_record record)
{
	bool is_mapping = record.type == PERF_RECORD_MMAP ||
			  record.type == PERF_RECORD_MMAP2;
	if (is_mapping ? record.misc & PERF_RECORD_MISC_MMAP_DATA
		       : record.type != PERF_RECORD_COMM &&
				 record.type != PERF_RECORD_FORK)
		return;
	size_t size = record.body.size;
	record.body.data = experiment_own(
		experiment, xmemdup(record.body.data, size, size));
	vector_push(&tasks->pending,
		    (struct timed_record){ time_of(attr, record.body),
					   tasks->pending.count, record });
}

void perf_tasks_add_sampled(struct perf_tasks *tasks, uint32_t pid)
{
	index_map_intern(&tasks->sampled_pids, pid, 0);
}

static struct image *add_image(struct builder *builder, uint32_t pid,
			       enum image_origin origin)
{
	struct perf_tasks *tasks = builder->tasks;
	struct experiment *experiment = builder->experiment;
	uint32_t index = experiment->images.count;
	uint32_t earlier = index_map_find(&tasks->latest_image, pid);
	vector_push(&tasks->earlier_image, earlier);
	index_map_set(&tasks->latest_image, pid, index);
	struct image_record record = {
		.time_ns = builder->time_ns,
		.pid = pid,
		.origin = origin,
		.arch = builder->arch,
		.signature_mask =
			arch_facts(builder->arch)->usual_signature_mask,
		.path = "",
	};
	if (earlier != INDEX_NONE)
		record.parent_pid =
			experiment->images.items[earlier].record.parent_pid;
	vector_push(&experiment->images, (struct image){ .record = record });
	return &experiment->images.items[index];
}

static struct image *current_image(struct builder *builder, uint32_t pid)
{
	uint32_t index = index_map_find(&builder->tasks->latest_image, pid);
	return index == INDEX_NONE ? add_image(builder, pid, IMAGE_ATTACHED)
				   : &builder->experiment->images.items[index];
}

static bool is_anonymous(const char *path)
{
	if (path[0] == '[')
		return strcmp(path, "[vdso]") != 0;
	return path[0] != '/' || starts_with(path, "//anon") ||
	       starts_with(path, "/dev/zero") || starts_with(path, "/memfd:") ||
	       starts_with(path, "/anon_hugepage") ||
	       starts_with(path, "/SYSV");
}

// What PERF_RECORD_MMAP2 has more. False for what is not code.
static bool read_identity(struct perf_record *record,
			  struct mapping_record *mapping)
{
	enum {
		IDENTITY_SIZE = 24,
		BUILD_ID_OFFSET = 4
	};
	const uint8_t *identity = reader_take(&record->body, IDENTITY_SIZE);
	uint64_t protection; // And the flags.
	if (!identity || !reader_u64(&record->body, &protection))
		return false;
	if ((record->misc & MISC_MMAP_BUILD_ID) &&
	    identity[0] <= IDENTITY_SIZE - BUILD_ID_OFFSET)
		mapping->build_id = (struct bytes){ identity + BUILD_ID_OFFSET,
						    identity[0] };
	return protection & PROT_EXEC;
}

static void apply_mapping(struct builder *builder, struct perf_record *record)
{
	struct {
		uint32_t pid, tid;
		uint64_t start, size, file_offset;
	} fields;
	if (!reader_copy(&record->body, &fields, sizeof(fields)))
		return;
	struct mapping_record mapping = { .time_ns = builder->time_ns,
					  .start = fields.start,
					  .size = fields.size,
					  .file_offset = fields.file_offset };
	bool is_code = record->type == PERF_RECORD_MMAP ||
		       read_identity(record, &mapping);
	mapping.path = perf_record_string(&record->body);
	if (mapping.path && starts_with(mapping.path, KERNEL_MAPPING)) {
		builder->tasks->kernel_symbol =
			mapping.path + strlen(KERNEL_MAPPING);
		builder->tasks->kernel_symbol_address = fields.file_offset;
	}
	if (!mapping.path || !is_code || fields.pid == UINT32_MAX)
		return;

	if (is_anonymous(mapping.path))
		mapping.path = "";
	struct image *image = current_image(builder, fields.pid);
	// The program itself is mapped first.
	if (!image->mappings.count && mapping.path[0] == '/')
		image->record.path = mapping.path;
	vector_push(&image->mappings, mapping);
}

static void add_thread(struct builder *builder, struct image *image,
		       uint32_t tid, const char *name)
{
	struct perf_tasks *tasks = builder->tasks;
	index_map_set(&tasks->name_by_tid, tid, tasks->names.count);
	vector_push(&tasks->names, name);
	vector_push(&image->threads,
		    (struct thread_record){ .time_ns = builder->time_ns,
					    .tid = tid,
					    .name = name });
}

static void apply_name(struct builder *builder, struct perf_record *record)
{
	uint32_t ids[2]; // The process and the thread.
	const char *name = reader_copy(&record->body, ids, sizeof(ids))
				   ? perf_record_string(&record->body)
				   : NULL;
	if (!name)
		return;
	struct image *image =
		record->misc & PERF_RECORD_MISC_COMM_EXEC
			? add_image(builder, ids[0], IMAGE_EXECUTED)
			: current_image(builder, ids[0]);
	if (!image->mappings.count && ids[0] == ids[1])
		image->record.path = name;
	add_thread(builder, image, ids[1], name);
}

static const char *thread_name(const struct builder *builder, uint32_t tid)
{
	const struct perf_tasks *tasks = builder->tasks;
	uint32_t index = index_map_find(&tasks->name_by_tid, tid);
	return index == INDEX_NONE ? NULL : tasks->names.items[index];
}

static void apply_fork(struct builder *builder, struct perf_record *record)
{
	struct {
		uint32_t pid, parent_pid, tid, parent_tid;
	} ids;
	if (!reader_copy(&record->body, &ids, sizeof(ids)))
		return;
	// A new thread has the name of the one that made it.
	const char *name = thread_name(builder, ids.parent_tid);
	if (ids.pid == ids.parent_pid || ids.pid != ids.tid) {
		add_thread(builder, current_image(builder, ids.pid), ids.tid,
			   name);
		return;
	}

	struct perf_tasks *tasks = builder->tasks;
	uint32_t index = index_map_find(&tasks->latest_image, ids.parent_pid);
	struct image *child = add_image(builder, ids.pid, IMAGE_FORKED);
	child->record.parent_pid = ids.parent_pid;
	// perf makes such forks up for running processes, and their mappings.
	if (index == INDEX_NONE || (record->misc & PERF_RECORD_MISC_FORK_EXEC))
		return;
	const struct image *parent = &builder->experiment->images.items[index];
	child->record.path = parent->record.path;
	add_thread(builder, child, ids.tid, name);
	if (index_map_find(&tasks->sampled_pids, ids.pid) == INDEX_NONE &&
	    tasks->inherited_mappings > MAX_INHERITED_MAPPINGS / 2)
		return;
	tasks->inherited_mappings += parent->mappings.count;
	if (tasks->inherited_mappings > MAX_INHERITED_MAPPINGS) {
		notes_add(&builder->experiment->notes,
			  "There are too many mappings; the code of the last "
			  "forked processes has no names.");
		return;
	}
	vector_for_each(mapping, &parent->mappings)
		vector_push(&child->mappings, *mapping);
}

static int compare_records(const void *left, const void *right)
{
	const struct timed_record *a = left, *b = right;
	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
					: COMPARE(a->order, b->order);
}

void perf_tasks_finish(struct perf_tasks *tasks, struct experiment *experiment,
		       enum arch arch)
{
	struct builder builder = { tasks, experiment, arch, 0 };
	vector_sort(&tasks->pending, compare_records);
	vector_for_each(timed, &tasks->pending) {
		builder.time_ns = timed->time_ns;
		if (timed->record.type == PERF_RECORD_COMM)
			apply_name(&builder, &timed->record);
		else if (timed->record.type == PERF_RECORD_FORK)
			apply_fork(&builder, &timed->record);
		else
			apply_mapping(&builder, &timed->record);
	}
	vector_deinit(&tasks->pending);

	const struct index_map *pids = &tasks->sampled_pids;
	for (size_t i = 0; i < pids->capacity; i++)
		if (pids->entries[i].index != INDEX_NONE)
			current_image(&builder, pids->entries[i].key);
}

uint32_t perf_tasks_image(const struct perf_tasks *tasks,
			  const struct experiment *experiment, uint32_t pid,
			  uint64_t time_ns)
{
	uint32_t index = index_map_find(&tasks->latest_image, pid);
	while (index != INDEX_NONE &&
	       tasks->earlier_image.items[index] != INDEX_NONE &&
	       experiment->images.items[index].record.time_ns > time_ns)
		index = tasks->earlier_image.items[index];
	return index;
}
