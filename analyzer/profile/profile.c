#include "analyzer/profile/profile.h"

#include <stdarg.h>

#include "analyzer/input/open/group.h"
#include "analyzer/profile/internal.h"
#include "common/base/activity.h"
#include "common/base/parallel.h"

static struct error *open_input(struct profile *profile, const char *path)
{
	struct experiments opened = { 0 };
	struct error *err = experiments_open(path, &opened);
	vector_for_each(experiment, &opened) {
		vector_push(&profile->runs,
			    (struct run){ .experiment = *experiment,
					  .input = profile->inputs.count });
		vector_push(&profile->data->runs, (struct run_data){ 0 });
	}
	vector_deinit(&opened);
	vector_push(&profile->inputs, xstrdup(path));
	return err;
}

// Builds the code map of each image of a run, which also adds the mapped files
// to the set of objects.
static void map_code(struct profile *profile, uint32_t run)
{
	const struct experiment *experiment =
		profile->runs.items[run].experiment;
	struct code_map *maps =
		xcalloc(experiment->images.count, sizeof(*maps));
	for (size_t i = 0; i < experiment->images.count; i++)
		code_map_init(&maps[i], &experiment->images.items[i],
			      profile->objects,
			      experiment->binaries_path
				      ?: experiment->archive_path);
	profile->data->runs.items[run].maps = maps;
}

static struct error *load(struct profile *profile,
			  const struct profile_options *options)
{
	for (uint32_t run = 0; run < profile->runs.count; run++) {
		map_code(profile, run);
		metrics_assign_slots(profile, run);
		processes_add_run(profile, run);
		intervals_add_run(profile, run);
	}
	struct error *err = load_samples(profile, options->distributor);
	if (err)
		return err;

	stacks_seal(&profile->data->stacks);
	processes_number_threads(profile);
	for (uint32_t run = 0; run < profile->runs.count; run++) {
		quality_add_notes(profile, run);
		reconcile_run(profile, run);
	}
	metrics_create(profile);
	timeline_build(profile);
	return activity_was_cut() ? error_new("interrupted") : NULL;
}

struct error *profile_create(const char *const *paths, size_t path_count,
			     const struct profile_options *options,
			     struct profile **ret)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));
	struct profile_data *data = xcalloc(1, sizeof(*data));
	profile->data = data;
	profile->objects = options->objects;
	profile->worker_count = parallel_thread_count(options->thread_count);
	stacks_init(&data->stacks);
	vector_push(&data->scales, (struct scale){ 1, 1 });
	while (data->slots.count < FIXED_SLOT_COUNT)
		vector_push(&data->slots, NULL);

	struct error *err = NULL;
	activity_begin("Opening the input", 0);
	for (size_t i = 0; i < path_count && !err; i++)
		err = open_input(profile, paths[i]);
	activity_end();
	if (!err)
		err = load(profile, options);
	if (err) {
		profile_destroy(profile);
		return err;
	}
	*ret = profile;
	return NULL;
}

static void destroy_data(struct profile *profile)
{
	struct profile_data *data = profile->data;
	for (size_t i = 0; i < data->runs.count; i++) {
		struct run_data *run = &data->runs.items[i];
		size_t images = profile->runs.items[i].experiment->images.count;
		for (size_t image = 0; run->maps && image < images; image++)
			code_map_deinit(&run->maps[image]);
		free(run->maps);
		free(run->process_of_image);
		free(run->channels);
	}
	vector_for_each(process, &data->processes) {
		free(process->accounts);
		vector_deinit(&process->marks);
	}
	vector_deinit(&data->runs);
	vector_deinit(&data->processes);
	vector_deinit(&data->threads);
	vector_deinit(&data->id_reuses);
	timeline_deinit(&data->timeline);
	index_map_deinit(&data->thread_indexes);
	vector_deinit(&data->slots);
	stacks_deinit(&data->stacks);
	event_log_deinit(&data->log);
	vector_deinit(&data->scales);
	vector_deinit(&data->unsampled);
	free(data);
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	destroy_data(profile);
	vector_for_each(input, &profile->inputs)
		free(*input);
	vector_for_each(run, &profile->runs)
		experiment_destroy(run->experiment);
	vector_for_each(process, &profile->processes)
		vector_deinit(&process->images);
	vector_for_each(metric, &profile->metrics)
		metric_destroy(*metric);
	vector_deinit(&profile->inputs);
	vector_deinit(&profile->runs);
	vector_deinit(&profile->processes);
	vector_deinit(&profile->threads);
	vector_deinit(&profile->intervals);
	vector_deinit(&profile->metrics);
	string_table_deinit(&profile->labels);
	notes_deinit(&profile->notes);
	free(profile);
}

struct stacks *profile_stacks(const struct profile *profile)
{
	return &profile->data->stacks;
}

void profile_each_object(const struct profile *profile,
			 void (*visit)(void *context, struct object_use use),
			 void *context)
{
	for (size_t i = 0; i < profile->runs.count; i++) {
		const struct run *run = &profile->runs.items[i];
		const struct run_data *data = &profile->data->runs.items[i];
		for (size_t image = 0; image < run->experiment->images.count;
		     image++) {
			const struct code_map *map = &data->maps[image];
			struct object_use use = {
				.role = ROLE_MAPPED,
				.process = data->process_of_image[image]
			};
			for (size_t at = 0; at < map->image->mappings.count;
			     at++) {
				use.object = code_map_object(map, at);
				if (use.object)
					visit(context, use);
			}
		}
		if (data->kernel)
			visit(context,
			      (struct object_use){ data->kernel, ROLE_KERNEL,
						   run->first_process });
	}
	for (uint32_t i = 0; i < profile->processes.count; i++) {
		struct object *jit = profile->data->processes.items[i].jit;
		if (jit)
			visit(context, (struct object_use){ jit, ROLE_JIT, i });
	}
}

void run_note(struct profile *profile, uint32_t run, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);

	uint32_t input = profile->runs.items[run].input;
	if (profile->inputs.count > 1)
		notes_add(&profile->notes, "%s: %s",
			  profile->inputs.items[input], text);
	else
		notes_add(&profile->notes, "%s", text);
}
