#include "testsuite/unit/analyzer/synthetic.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/arch/host.h"
#include "common/safe/recording/manifest.h"
#include "common/safe/recording/recording.h"

#define START_NS NS_PER_S
#define FUNCTION_SIZE 0x1000

static struct {
	char *path; // NULL between experiments.
	uint32_t pid;
	struct recording recording;
	struct stream meta, samples;
	struct sample_encoder encoder;
	struct object_set *objects;
	struct profile *profile;
	struct query *query;
} state;

static uint64_t clock_at(double time_ms)
{
	return START_NS + (uint64_t)(time_ms * NS_PER_MS);
}

static void end_image(void)
{
	if (!state.pid)
		return;
	stream_close(&state.meta);
	stream_close(&state.samples);
	sample_encoder_deinit(&state.encoder);
	state.encoder = (struct sample_encoder){ 0 };
	state.pid = 0;
}

static void end_experiment(void)
{
	end_image();
	if (state.path)
		recording_close(&state.recording);
	free(TAKE(state.path));
}

static void unload(void)
{
	query_destroy(TAKE(state.query));
	profile_destroy(TAKE(state.profile));
	object_set_destroy(TAKE(state.objects));
}

static void tear_down(void)
{
	end_experiment();
	unload();
}

void synthetic_add_fixture(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, tear_down);
	tcase_set_timeout(tests, 60);
}

void begin_experiment(const char *path, const char *descriptor)
{
	end_experiment();
	AUTO_FREE char *archive = xasprintf("%s/%s", path, ARCHIVE_NAME);
	ck_assert_int_eq(mkdir(path, 0700), 0);
	ck_assert_int_eq(mkdir(archive, 0700), 0);
	ck_assert_int_eq(manifest_create(path, descriptor, (char *[]){ NULL }),
			 0);
	manifest_append_number(path, MANIFEST_START_NS, START_NS);
	ck_assert_int_eq(recording_create(&state.recording, path, 0), 0);
	state.path = xstrdup(path);
}

static void name_functions(uint32_t pid)
{
	AUTO_FREE char *path =
		xasprintf("%s/%s/perf-%u.map", state.path, ARCHIVE_NAME, pid);
	FILE *map = fopen(path, "w");
	ck_assert_ptr_nonnull(map);
	for (int letter = 'a'; letter <= 'z'; letter++)
		fprintf(map, "%x %x %c\n", letter * FUNCTION_SIZE,
			FUNCTION_SIZE, letter);
	fclose(map);
}

void begin_image(uint32_t pid, enum image_origin origin, double time_ms)
{
	end_image();
	state.pid = pid;
	state.meta = state.samples = (struct stream){
		.recording = &state.recording,
		.image = recording_new_image(&state.recording),
	};
	name_functions(pid);
	add_meta((struct meta_record){ RECORD_IMAGE,
				       .image = { .pid = pid,
						  .origin = origin,
						  .arch = ARCH_HOST,
						  .path = "/bin/app" } },
		 time_ms);
}

void add_meta(struct meta_record record, double time_ms)
{
	record.image.time_ns = clock_at(time_ms); // Each kind starts with it.
	if (!stream_write_meta(&state.meta, &record))
		ck_abort_msg("cannot write a record");
}

void add_usage(double time_ms, double cpu_ms)
{
	uint64_t cpu_ns = (uint64_t)(cpu_ms * NS_PER_MS);
	struct usage_record usage = { .reason = USAGE_PROGRESS,
				      .time_source = TIME_SOURCE_GETRUSAGE,
				      .user_ns = cpu_ns };
	add_meta((struct meta_record){ RECORD_USAGE, .usage = usage }, time_ms);
}

void add_weighted(double time_ms, uint32_t tid, const char *stack,
		  uint32_t source, uint64_t weight)
{
	size_t depth = strlen(stack);
	AUTO_FREE uint64_t *pcs = xcalloc(depth, sizeof(*pcs));
	// A call site depends on its callee, so functions have several.
	for (size_t i = 0; i < depth; i++)
		pcs[depth - 1 - i] =
			stack[i] * FUNCTION_SIZE + stack[i + 1] + 1;
	struct sample sample = {
		.time_ns = clock_at(time_ms),
		.tid = tid,
		.cpu = tid % 2,
		.weight_count = 1,
		.weights = { { source, weight } },
		.pcs = pcs,
		.pc_count = depth,
	};
	if (!stream_write_sample(&state.samples, &state.encoder, &sample, NULL))
		ck_abort_msg("cannot write a sample");
}

void add_samples(double time_ms, size_t count, const char *stack)
{
	for (size_t i = 1; i <= count; i++)
		add_weighted(time_ms + 4.0 * (double)i, state.pid, stack,
			     WEIGHT_USER_NS, 4 * NS_PER_MS);
}

void add_waited_time(double cpu_ms)
{
	manifest_append_number(state.path, MANIFEST_USER_NS,
			       (uint64_t)(cpu_ms * NS_PER_MS));
	manifest_append_number(state.path, MANIFEST_SYSTEM_NS, 0);
}

struct query *load_with(const char *paths, struct profile_options options)
{
	end_experiment();
	unload();
	state.objects = object_set_create();
	char **words = buildargv(paths);
	options.objects = state.objects;
	ck_assert_ok(profile_create((const char *const *)words,
				    countargv(words), &options,
				    &state.profile));
	freeargv(words);
	return state.query = query_create(state.profile);
}

struct query *load_profile(const char *paths)
{
	return load_with(paths, (struct profile_options){ .thread_count = 1 });
}

uint32_t site_named(const struct call_tree *tree, const char *name)
{
	vector_for_each(site, &tree->sites)
		if (strcmp(site->function->names[NAME_LONG], name) == 0)
			return site - tree->sites.items;
	return INDEX_NONE;
}

uint64_t exclusive_of(struct query *query, const char *metric,
		      const char *function)
{
	const struct call_tree *tree = query_tree(query, PER_FUNCTION);
	size_t slot = profile_find_metric(query->profile, metric)->slot;
	uint64_t sum = 0;
	// Each process has functions of its own.
	for (uint32_t site = 0; site < tree->sites.count; site++)
		if (strcmp(tree->sites.items[site].function->names[NAME_LONG],
			   function) == 0)
			sum += site_exclusive(tree, site)[slot].value;
	return sum;
}

bool has_note(const struct query *query, const char *part)
{
	vector_for_each(note, &query->profile->notes)
		if (strstr(*note, part))
			return true;
	return false;
}
