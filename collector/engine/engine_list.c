#include "collector/engine/engine_list.h"

#include <assert.h>

struct error *engine_list_open(struct engine_list *list,
			       const struct engine_type *type,
			       struct engine_context *context)
{
	assert(list->count < MAX_ENGINES);
	assert(type->size >= sizeof(struct engine));
	struct engine *engine = xcalloc(1, type->size);
	*engine = (struct engine){ .type = type,
				   .context = context,
				   .poll_fd = -1 };
	list->engines[list->count++] = engine;
	return type->open ? type->open(engine) : NULL;
}

struct error *engine_list_start(struct engine_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		struct engine *engine = list->engines[i];
		struct error *err = engine->type->start
					    ? engine->type->start(engine)
					    : NULL;
		if (err)
			return err;
		list->poll_fds[i] = engine->poll_fd;
	}
	return NULL;
}

uint64_t engine_list_work(struct engine_list *list)
{
	uint64_t earliest_ns = TIME_NEVER;
	for (size_t i = 0; i < list->count; i++) {
		struct engine *engine = list->engines[i];
		if (!engine->type->work)
			continue;
		uint64_t due_ns = engine->type->work(engine);
		earliest_ns = MIN(earliest_ns, due_ns);
	}
	return earliest_ns;
}

void engine_list_record_usage(struct engine_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->engines[i]->type->record_usage)
			list->engines[i]->type->record_usage(list->engines[i]);
}

void engine_list_finish(struct engine_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->engines[i]->type->finish)
			list->engines[i]->type->finish(list->engines[i]);
}

void engine_list_destroy(struct engine_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		if (list->engines[i]->type->destroy)
			list->engines[i]->type->destroy(list->engines[i]);
		free(list->engines[i]);
	}
	list->count = 0;
}
