// analyzer/input/experiment.h: one recorded run, whatever wrote it.
//
// Opening an experiment reads all that describes the run. The samples stay in
// the file, divided into batches that threads can read in parallel. Every name
// comes from the input, and must be treated as untrusted text.
#ifndef ERPROF_EXPERIMENT_H
#define ERPROF_EXPERIMENT_H

#include "analyzer/input/traced.h"
#include "common/base/error.h"
#include "common/base/index_map.h"
#include "common/base/vector.h"
#include "common/format/counts.h"
#include "common/safe/recording/meta.h"
#include "common/safe/recording/sample.h"

enum unit {
	UNIT_NS,
	UNIT_EVENTS,
	UNIT_BYTES,
	UNIT_RATIO, // Only formulas have it.
};

// One kind of weight that samples carry. It becomes a metric.
struct channel {
	uint32_t source; // As in struct sample_weight.
	const char *name; // "user" and "system" also add up to "totalcpu".
	const char *title; // NULL: the name, and " Events".
	enum unit unit;
	bool traced; // Every event is recorded, so it has no sampling error.
	bool estimated; // Traced, but only a sample of the events.
	bool inclusive_only; // The default columns omit its exclusive value.
	bool hidden; // The default columns omit it altogether.
};

// One process from its fork or exec to its exit or next exec.
struct image {
	struct image_record record; // All zeros if that was lost.
	uint32_t recording; // Which file of the experiment holds it.
	// Each is sorted by time.
	VECTOR(struct mapping_record) mappings;
	VECTOR(struct thread_record) threads;
	VECTOR(struct usage_record) usage;
	VECTOR(struct counter_record) counters;
};

// A line of the manifest, or what another format knows under the same key.
struct fact {
	const char *key, *value;
};

enum {
	MAX_NOTES = 100
};

DEFINE_VECTOR(notes, char *);

// Adds a sentence for the reader of a report, unless it is there already.
void notes_add(struct notes *notes, const char *format, ...) PRINTF_LIKE(2, 3);
void notes_deinit(struct notes *notes);

struct experiment {
	char *path; // As the user gave it.
	char *archive_path; // NULL if the format has no archive.
	char *binaries_path; // An MPI job's shared archive, or NULL.
	VECTOR(struct fact) facts; // Under the keys of manifest.h.
	VECTOR(struct channel) channels;
	VECTOR(struct image) images;
	struct notes notes;
	uint64_t start_ns; // On the samples' clock.
	uint64_t lost_samples;
	uint64_t damaged_bytes; // Skipped while opening.
	bool live; // Still being written.
	// Why it does not hold a whole run, or NULL if it does. The text
	// follows the experiment's name, as in "is still being written".
	const char *shortcoming;
	// Whether every process was sampled from start to end, so that the
	// samples should add up to MANIFEST_USER_NS.
	bool follows_all;
	bool has_window; // Only a part of the run was recorded (collect -t).
	bool ran_on_this_kernel; // So /proc has the names of its functions.
	int64_t rank; // Among MPI processes, or -1.
	size_t batch_count;
	struct counts counts; // Exact totals, where there are any.
	bool has_pmcstat_names; // Its counters are named as FreeBSD names them.
	struct traced traced;

	const struct experiment_format *format;
	void *format_state;
	VECTOR(void *) owned; // Freed with the experiment.
};

// An empty one, for a reader to fill in. To read an input, see open/formats.h.
struct experiment *experiment_create(const char *path);
void experiment_destroy(struct experiment *experiment); // Accepts NULL.

// Adds the channels that make up "totalcpu".
void experiment_add_clock(struct experiment *experiment, bool with_system);

// The index of the channel that has this source, or INDEX_NONE.
static inline uint32_t experiment_channel(const struct experiment *experiment,
					  uint64_t source)
{
	for (size_t i = 0; i < experiment->channels.count; i++)
		if (experiment->channels.items[i].source == source)
			return i;
	return INDEX_NONE;
}

// The last value of `key`, or NULL.
const char *experiment_fact(const struct experiment *experiment,
			    const char *key);
bool experiment_number(const struct experiment *experiment, const char *key,
		       uint64_t *ret);

// How the program ended, as wait() tells it. Returns false if that is unknown.
bool experiment_wait_status(const struct experiment *experiment, int *ret);

// What went wrong at the end, to follow the experiment's name: "exited with
// status 3", or its shortcoming. Returns a new string, or NULL if nothing did.
char *experiment_ending(const struct experiment *experiment);

// The target command as a shell would take it; a new string.
char *experiment_command(const struct experiment *experiment);

// Makes the experiment free `memory`, and returns it.
void *experiment_own(struct experiment *experiment, void *memory);

// Receives the samples of a batch, in order.
struct sample_sink {
	// `image` indexes the experiment's images. The `unchanged_words` of a
	// sample refer to the one that was passed just before it.
	void (*take)(struct sample_sink *sink, uint32_t image,
		     const struct sample *sample);
	uint64_t damaged_bytes; // The reader adds what it had to skip.
};

// A kind of input. Each is a row of the table in open/formats.c.
struct experiment_format {
	// `head` is the start of the file at `path`. For a directory its data
	// is NULL, and the reader may look inside by the path.
	bool (*recognizes)(const char *path, struct bytes head);
	// Fills in what `experiment` has above `format`, but for its path.
	struct error *(*open)(struct experiment *experiment);
	// Called if `open` set a state, even if it then failed.
	void (*close)(void *format_state);

	// Called from several threads at once, for each batch once, and never
	// before all earlier batches are under way. `*scratch` belongs to the
	// calling thread, is NULL at first, and serves every experiment of this
	// format. A batch should hold some hundreds to thousands of samples.
	void (*read_batch)(const struct experiment *experiment, size_t batch,
			   void **scratch, struct sample_sink *sink);
	void (*destroy_scratch)(void *scratch);
};

#endif
