// Encodes the data of the HTML report's differential flame graph. The values
// and the tests of significance are the same as those of -compare.
#include "analyzer/compare/comparison.h"
#include "analyzer/export/html/payload.h"

// Writes each node's values for the two inputs, as differences from the
// previous node's. A function with one callee often has the same total as that
// callee, so most differences are 0 and compress well.
static void add_paths(struct buffer *columns,
		      const struct comparison *comparison,
		      const uint32_t *node_at)
{
	struct buffer column = { 0 };
	struct verdict previous = { 0 };
	for (size_t i = 0; i < comparison->tree->nodes.count; i++) {
		struct verdict verdict = comparison_judge(
			comparison, QUANTITY_PATH, node_at[i], 1);
		buffer_difference(&column, (uint64_t)previous.base,
				  (uint64_t)verdict.base);
		buffer_difference(&column, (uint64_t)previous.value,
				  (uint64_t)verdict.value);
		buffer_varint(&column, verdict.significant);
		previous = verdict;
	}
	payload_add(columns, &column);
}

static json_t *function_changes(const struct comparison *comparison)
{
	json_t *rows = json_array();
	for (size_t site = 1; site < comparison->tree->sites.count; site++) {
		struct verdict verdict = comparison_judge(
			comparison, QUANTITY_EXCLUSIVE, site, 1);
		if (verdict.delta != 0)
			json_array_append_new(
				rows,
				json_pack("[iffb]", (int)site, verdict.base,
					  verdict.value, verdict.significant));
	}
	return rows;
}

// Writes the tree in which the two inputs' functions are matched. Every
// metric's comparison builds the same tree, so it is written only for the
// first. Returns a new array that gives the node at each depth-first position.
static uint32_t *add_matched_tree(struct buffer *columns, json_t *facts,
				  const struct analysis *analysis,
				  const struct call_tree *tree)
{
	AUTO(export_data_deinit) struct export_data matched = { 0 };
	export_data_name_tree(&matched, analysis, tree);
	json_object_set_new(facts, "functions", payload_functions(&matched));
	json_t *functions = json_array();
	for (size_t i = 0; i < tree->sites.count; i++)
		json_array_append_new(
			functions, json_integer(matched.function_of_site[i]));
	json_object_set_new(facts, "functionOfSite", functions);

	AUTO_FREE uint32_t *places = payload_add_tree(columns, tree);
	uint32_t *node_at = XNEWVEC(uint32_t, tree->nodes.count);
	for (size_t node = 0; node < tree->nodes.count; node++)
		node_at[places[node]] = node;
	return node_at;
}

struct error *payload_add_comparison(struct buffer *columns, json_t *head,
				     const struct analysis *analysis,
				     const struct export_data *data)
{
	json_t *changes = json_array();
	json_t *facts = json_pack("{so}", "changes", changes);
	json_object_set_new(head, "comparison", facts);
	AUTO_FREE uint32_t *node_at = NULL;
	vector_for_each(metric, &data->metrics) {
		struct comparison *comparison;
		struct error *err = comparison_create(
			data->query,
			(struct comparison_options){
				.granularity = PER_FUNCTION,
				.metric = *metric,
				.noise = settings_noise(&analysis->settings) },
			&comparison);
		if (err)
			return err;
		json_object_set_new(
			facts, "isJudged",
			json_boolean(!comparison->unlike_endings[1]));
		if (!node_at)
			node_at = add_matched_tree(columns, facts, analysis,
						   comparison->tree);
		// The difference is NAN unless both inputs measured this
		// metric.
		bool is_shared =
			!isnan(comparison_judge(comparison, QUANTITY_PATH, 0, 1)
				       .delta);
		if (is_shared)
			add_paths(columns, comparison, node_at);
		json_array_append_new(changes,
				      is_shared ? function_changes(comparison)
						: json_null());
		comparison_destroy(comparison);
	}
	return NULL;
}
