#include "testsuite/unit/analyzer/input/sample_list.h"

#include "testsuite/unit/unit.h"

struct keeper {
	struct sample_sink sink;
	struct sample_list list;
};

static void keep(struct sample_sink *sink, uint32_t image,
		 const struct sample *sample)
{
	struct kept_sample kept = { .image = image, .sample = *sample };
	for (size_t i = 0; i < MIN(sample->pc_count, ARRAY_SIZE(kept.pcs)); i++)
		kept.pcs[i] = sample->pcs[i];
	vector_push(&((struct keeper *)sink)->list, kept);
}

struct sample_list samples_of_log(const struct trace_log *log)
{
	struct keeper keeper = { .sink.take = keep };
	for (size_t i = 0; i < log->batch_starts.count; i++)
		trace_log_read_batch(log, i, &keeper.sink);
	return keeper.list;
}

struct sample_list samples_of_experiment(struct experiment *experiment)
{
	struct keeper keeper = { .sink.take = keep };
	void *scratch = NULL;
	for (size_t i = 0; i < experiment->batch_count; i++)
		experiment->format->read_batch(experiment, i, &scratch,
					       &keeper.sink);
	if (scratch)
		experiment->format->destroy_scratch(scratch);
	experiment->damaged_bytes += keeper.sink.damaged_bytes;
	return keeper.list;
}

uint64_t kept_weight(const struct kept_sample *kept, uint32_t source)
{
	for (size_t i = 0; i < kept->sample.weight_count; i++)
		if (kept->sample.weights[i].source == source)
			return kept->sample.weights[i].value;
	return 0;
}

bool experiment_has_note(const struct experiment *experiment, const char *words)
{
	vector_for_each(note, &experiment->notes)
		if (strstr(*note, words))
			return true;
	return false;
}

void write_input(const char *path, const void *bytes, size_t size)
{
	FILE *file = fopen(path, "w");
	ck_assert(file && fwrite(bytes, 1, size, file) == size &&
		  fclose(file) == 0);
}
