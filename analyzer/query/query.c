#include "analyzer/query/query.h"

#include "analyzer/query/selection_state.h"
#include "analyzer/query/sites.h"
#include "analyzer/query/tree_cache.h"

struct query *query_create(struct profile *profile)
{
	struct query *query = XCNEW(struct query);
	query->profile = profile;
	query->selection = selection_create(profile);
	query->site_names = site_names_create();
	query->trees = XCNEW(struct tree_cache);
	return query;
}

void query_forget_trees(struct query *query)
{
	for (size_t i = 0; i < GRANULARITY_COUNT; i++) {
		call_tree_destroy(TAKE(query->trees->whole[i]));
		call_tree_destroy(TAKE(query->trees->flat[i]));
	}
}

void query_destroy(struct query *query)
{
	if (!query)
		return;
	query_forget_trees(query);
	free(query->trees);
	site_names_destroy(query->site_names);
	selection_destroy(query->selection);
	vector_for_each(object, &query->index_objects) {
		free((char *)object->name);
		free((char *)object->expression);
	}
	vector_deinit(&query->index_objects);
	free(query);
}
