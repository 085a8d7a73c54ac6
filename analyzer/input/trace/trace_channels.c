#include "analyzer/input/trace/trace_channels.h"

#include <inttypes.h>

#define CHANNEL(source_, name_, title_, unit_, is_shown)                      \
	{                                                                     \
		.source = (source_), .name = (name_), .title = (title_),      \
		.unit = UNIT_##unit_, .traced = true, .inclusive_only = true, \
		.hidden = !(is_shown)                                         \
	}
#define IO(type, measure) TRACED_IO(IO_##type, IO_##measure)

// The metrics that gprofng also has keep its names and titles, and are shown by
// default where it shows them.
static const struct channel channels[] = {
	CHANNEL(TRACED_ALLOCATED_BYTES, "heapallocbytes", "Bytes Allocated",
		BYTES, true),
	CHANNEL(TRACED_ALLOCATIONS, "heapalloccnt", "Allocations", EVENTS,
		true),
	CHANNEL(TRACED_LEAKED_BYTES, "heapleakbytes", "Bytes Leaked", BYTES,
		true),
	CHANNEL(TRACED_LEAKS, "heapleakcnt", "Leaks", EVENTS, true),
	CHANNEL(TRACED_PEAK_BYTES, "heappeakbytes", "Bytes at Peak", BYTES,
		false),
	CHANNEL(TRACED_TEMPORARIES, "heaptempcnt", "Short-lived Allocations",
		EVENTS, false),

	CHANNEL(TRACED_WAIT_NS, "sync", "Sync Wait Time", NS, true),
	CHANNEL(TRACED_WAITS, "syncn", "Sync Wait Count", EVENTS, true),
	CHANNEL(TRACED_CAUSED_WAIT_NS, "synccaused", "Sync Wait Time Caused",
		NS, false),

	CHANNEL(IO(READ, TIME), "ioreadtime", "Read Time", NS, true),
	CHANNEL(IO(WRITE, TIME), "iowritetime", "Write Time", NS, true),
	CHANNEL(IO(OTHER, TIME), "ioothertime", "Other I/O Time", NS, true),
	CHANNEL(IO(ERROR, TIME), "ioerrortime", "I/O Error Time", NS, true),
	CHANNEL(IO(READ, BYTES), "ioreadbytes", "Read Bytes", BYTES, false),
	CHANNEL(IO(WRITE, BYTES), "iowritebytes", "Write Bytes", BYTES, false),
	CHANNEL(IO(READ, CALLS), "ioreadcnt", "Read Count", EVENTS, false),
	CHANNEL(IO(WRITE, CALLS), "iowritecnt", "Write Count", EVENTS, false),
	CHANNEL(IO(OTHER, CALLS), "ioothercnt", "Other I/O Count", EVENTS,
		false),
	CHANNEL(IO(ERROR, CALLS), "ioerrorcnt", "I/O Error Count", EVENTS,
		false),
};

static bool was_traced(const struct descriptor *descriptor, uint32_t source)
{
	if (source >= TRACED_FIRST_IO)
		return descriptor->trace_io;
	if (source >= TRACED_WAIT_NS)
		return descriptor->trace_locks;
	return descriptor->trace_heap &&
	       (source != TRACED_TEMPORARIES || !descriptor->heap_sample_bytes);
}

// By how much the resident peak rose in the image. Its first reading is left
// out, since a fork or an exec passes the earlier peak on.
static uint64_t resident_growth(const struct image *image)
{
	size_t count = image->usage.count;
	return count ? excess(image->usage.items[count - 1].max_rss_kb,
			      image->usage.items[0].max_rss_kb)
			       << 10
		     : 0;
}

// Names the process with the most memory that the trace does not account for,
// if that is more than an allocator's overhead and a program's code explain.
static void note_untraced_memory(struct experiment *experiment)
{
	enum {
		MB = 1 << 20,
		USUAL_UNTRACED_BYTES = 32 * MB
	};
	const struct traced *traced = &experiment->traced;
	uint64_t worst_resident = 0, worst_peak = 0, pid = 0;
	// The heaps are in the order of their images.
	for (size_t i = 0, next = 0; i < experiment->images.count; i++) {
		const struct image *image = &experiment->images.items[i];
		uint64_t resident = resident_growth(image), peak = 0;
		if (next < traced->heaps.count &&
		    traced->heaps.items[next].image == i)
			peak = traced->heaps.items[next++].peak.bytes;
		if (excess(resident, USUAL_UNTRACED_BYTES) / 2 > peak &&
		    resident - peak > worst_resident - worst_peak) {
			worst_resident = resident;
			worst_peak = peak;
			pid = image->record.pid;
		}
	}
	if (worst_resident)
		notes_add(&experiment->notes,
			  "The resident memory of process %" PRIu64
			  " grew by %" PRIu64 " MB, "
			  "but its traced heap peaked at %" PRIu64
			  " MB. The rest may be "
			  "static data, stacks, mapped files, the overhead of "
			  "the "
			  "allocator and the tracer, or memory obtained in a "
			  "way that is not traced.",
			  pid, worst_resident / MB, worst_peak / MB);
}

// What the kernel counted while the images were recorded, in the fields that
// the next two functions need.
static struct usage_record recorded_usage(const struct experiment *experiment)
{
	struct usage_record sum = { 0 };
	vector_for_each(image, &experiment->images) {
		for (size_t i = 1; i < image->usage.count; i++) {
			const struct usage_record *to = &image->usage.items[i],
						  *from = to - 1;
			if (from->paused)
				continue;
			sum.input_blocks +=
				excess(to->input_blocks, from->input_blocks);
			sum.output_blocks +=
				excess(to->output_blocks, from->output_blocks);
			sum.voluntary_switches +=
				excess(to->voluntary_switches,
				       from->voluntary_switches);
		}
	}
	return sum;
}

static void note_untraced_bytes(struct experiment *experiment, const char *verb,
				uint64_t blocks, uint64_t traced_bytes)
{
	enum {
		MB = 1 << 20,
		BLOCK_BYTES = 512,
		USUAL_UNTRACED_BYTES = 32 * MB
	};
	uint64_t bytes = blocks * BLOCK_BYTES;
	if (excess(bytes, USUAL_UNTRACED_BYTES) / 2 > traced_bytes)
		notes_add(&experiment->notes,
			  "The kernel %s %" PRIu64
			  " MB of storage for the program, "
			  "but the traced calls %s %" PRIu64
			  " MB. The rest may be "
			  "mapped files (among them its code and this "
			  "experiment), io_uring or inline system calls.",
			  verb, bytes / MB, verb, traced_bytes / MB);
}

static void note_untraced_waits(struct experiment *experiment, uint64_t blocked)
{
	enum {
		USUAL_UNTRACED_WAITS = 1000
	};
	uint64_t calls = experiment->traced.calls;
	if (excess(blocked, USUAL_UNTRACED_WAITS) / 10 > calls)
		notes_add(&experiment->notes,
			  "Threads blocked %" PRIu64 " times, but only %" PRIu64
			  " waits and I/O calls were traced. The rest may be "
			  "sleeps, I/O, or locks that make their system calls "
			  "inline; 'collect --wall' shows them all.",
			  blocked, calls);
}

void trace_channels_add(struct experiment *experiment,
			const struct descriptor *descriptor)
{
	for (size_t i = 0; i < ARRAY_SIZE(channels); i++) {
		struct channel channel = channels[i];
		channel.estimated = channel.source < TRACED_WAIT_NS &&
				    descriptor->heap_sample_bytes;
		if (was_traced(descriptor, channel.source))
			vector_push(&experiment->channels, channel);
	}
	struct usage_record usage = recorded_usage(experiment);
	const struct traced *traced = &experiment->traced;
	if (descriptor->trace_io) {
		note_untraced_bytes(experiment, "read", usage.input_blocks,
				    traced->read_bytes);
		note_untraced_bytes(experiment, "wrote", usage.output_blocks,
				    traced->written_bytes);
	}
	// A threshold that the user chose leaves waits out on purpose.
	if (descriptor->trace_locks && descriptor->lock_threshold_us <= 0)
		note_untraced_waits(experiment, usage.voluntary_switches);
	if (descriptor->trace_heap)
		note_untraced_memory(experiment);
	if (descriptor->heap_sample_bytes)
		notes_add(
			&experiment->notes,
			"Heap figures are estimates, from one sample in every "
			"%u bytes allocated.",
			descriptor->heap_sample_bytes);
}
