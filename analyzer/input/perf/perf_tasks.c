#include "analyzer/input/perf/perf_tasks.h"

#include "common/perf/mapping_kind.h"
#include "common/safe/affix.h"
#include "common/safe/safe_io.h"

#define KERNEL_MAPPING "[kernel.kallsyms]"

enum {
	// Each fork copies its parent's mappings, so a small file could ask for
	// any amount of memory. This limits the copies over all forks.
	MAX_INHERITED_MAPPINGS = 4 << 20
};

struct timed_record {
	size_t order; // In the file; it decides between equal times.
	struct kernel_record record;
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

void perf_tasks_add(struct perf_tasks *tasks, struct experiment *experiment,
		    const struct perf_event_attr *attr,
		    struct kernel_record record)
{
	struct kernel_mapping mapping;
	bool is_mapping = record.type == PERF_RECORD_MMAP ||
			  record.type == PERF_RECORD_MMAP2;
	// perf's record of the kernel's own mapping may not call it code.
	bool is_wanted =
		is_mapping ? kernel_record_mapping(&record, &mapping) &&
				     (mapping.is_code || mapping.pid == -1)
			   : record.type == PERF_RECORD_COMM ||
				     record.type == PERF_RECORD_FORK;
	if (!is_wanted)
		return;
	// A record that has no time gets 0, and so keeps its place in the file.
	kernel_record_read_id(&record,
			      attr->sample_id_all ? attr->sample_type : 0);
	size_t size = record.body.size;
	record.body.data = experiment_own(
		experiment, xmemdup(record.body.data, size, size));
	vector_push(&tasks->pending,
		    (struct timed_record){ tasks->pending.count, record });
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

// Returns the latest image of a process. A process that no record has
// introduced was already running when perf started.
static struct image *current_image(struct builder *builder, uint32_t pid)
{
	uint32_t index = index_map_find(&builder->tasks->latest_image, pid);
	return index == INDEX_NONE ? add_image(builder, pid, IMAGE_ATTACHED)
				   : &builder->experiment->images.items[index];
}

static void apply_mapping(struct builder *builder, struct kernel_record *record)
{
	struct kernel_mapping mapped;
	if (!kernel_record_mapping(record, &mapped))
		return;
	if (starts_with(mapped.path, KERNEL_MAPPING)) {
		builder->tasks->kernel_symbol =
			mapped.path + strlen(KERNEL_MAPPING);
		builder->tasks->kernel_symbol_address = mapped.file_offset;
	}
	if (mapped.pid == -1)
		return;

	// The path lies in our own copy of the record, so it can be changed.
	bool is_deleted = path_cut_deleted_mark((char *)mapped.path);
	enum mapping_kind kind = mapping_kind_of(&mapped);
	struct mapping_record mapping = {
		.time_ns = builder->time_ns,
		.start = mapped.start,
		.size = mapped.size,
		.file_offset = mapped.file_offset,
		.path = kind == MAPPED_FILE || kind == MAPPED_VDSO ? mapped.path
								   : "",
		.build_id = mapped.build_id,
	};
	// Whatever has the path of a deleted file is another file. Only a
	// build-id could show that its contents are the same.
	if (kind == MAPPED_FILE && is_deleted && !mapped.build_id.size)
		mapping.file_mtime_ns = MTIME_OF_NO_FILE;
	struct image *image = current_image(builder, mapped.pid);
	// The program itself is mapped first.
	if (!image->mappings.count && kind == MAPPED_FILE)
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

// An exec starts a new image. Until the program is mapped, the name of its
// first thread stands in for its path.
static void apply_comm(struct builder *builder, struct kernel_record *record)
{
	struct kernel_comm comm;
	if (!kernel_record_comm(record, &comm))
		return;
	struct image *image =
		comm.is_exec ? add_image(builder, comm.pid, IMAGE_EXECUTED)
			     : current_image(builder, comm.pid);
	if (!image->mappings.count && comm.pid == comm.tid)
		image->record.path = comm.name;
	add_thread(builder, image, comm.tid, comm.name);
}

static const char *thread_name(const struct builder *builder, uint32_t tid)
{
	const struct perf_tasks *tasks = builder->tasks;
	uint32_t index = index_map_find(&tasks->name_by_tid, tid);
	return index == INDEX_NONE ? NULL : tasks->names.items[index];
}

static void apply_fork(struct builder *builder, struct kernel_record *record)
{
	struct kernel_task ids;
	if (!kernel_record_task(record, &ids))
		return;
	// A new thread or process inherits the name of the thread that created
	// it.
	const char *name = thread_name(builder, ids.parent_tid);
	if (ids.pid == ids.parent_pid || ids.pid != ids.tid) {
		add_thread(builder, current_image(builder, ids.pid), ids.tid,
			   name);
		return;
	}

	struct perf_tasks *tasks = builder->tasks;
	uint32_t index =
		index_map_find(&tasks->latest_image, (uint32_t)ids.parent_pid);
	struct image *child = add_image(builder, ids.pid, IMAGE_FORKED);
	child->record.parent_pid = (uint32_t)ids.parent_pid;
	// perf itself writes a fork with this flag for each process that was
	// already running. It writes all that process's mappings too, so none
	// are inherited.
	if (index == INDEX_NONE || (record->misc & PERF_RECORD_MISC_FORK_EXEC))
		return;
	const struct image *parent = &builder->experiment->images.items[index];
	child->record.path = parent->record.path;
	add_thread(builder, child, ids.tid, name);
	// A child without samples needs mappings only to pass them on to its
	// own children. Such children may use up half of the limit at most.
	if (index_map_find(&tasks->sampled_pids, (uint32_t)ids.pid) ==
		    INDEX_NONE &&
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
	return a->record.time_ns != b->record.time_ns
		       ? COMPARE(a->record.time_ns, b->record.time_ns)
		       : COMPARE(a->order, b->order);
}

void perf_tasks_finish(struct perf_tasks *tasks, struct experiment *experiment,
		       enum arch arch)
{
	struct builder builder = { tasks, experiment, arch, 0 };
	vector_sort(&tasks->pending, compare_records);
	vector_for_each(timed, &tasks->pending) {
		builder.time_ns = timed->record.time_ns;
		if (timed->record.type == PERF_RECORD_COMM)
			apply_comm(&builder, &timed->record);
		else if (timed->record.type == PERF_RECORD_FORK)
			apply_fork(&builder, &timed->record);
		else
			apply_mapping(&builder, &timed->record);
	}
	vector_deinit(&tasks->pending);

	// Every sample needs an image, even if its process's records were lost.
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
