// The HTML report: one page with its style, script and data inside. Names from
// the profile are only in the encoded data, and the script shows them as text
// nodes, so no name can inject markup.
#include <assert.h>

#include "analyzer/compare/trials.h"
#include "analyzer/export/assets.h"
#include "analyzer/export/export.h"
#include "analyzer/export/html/payload.h"
#include "analyzer/views/run_facts.h"
#include "common/safe/recording/manifest.h"

json_t *payload_functions(struct export_data *data)
{
	json_t *rows = json_array();
	vector_for_each(named, &data->functions) {
		const struct object *object = named->function->object;
		json_array_append_new(
			rows,
			json_pack("[ss?si]", named->name,
				  named->brief_name == named->name
					  ? NULL
					  : named->brief_name,
				  object ? export_data_text(data,
							    object_name(object))
					 : "",
				  function_code_kind(named->function)));
	}
	return rows;
}

static json_t *describe_metrics(struct export_data *data)
{
	const struct profile *profile = data->profile;
	json_t *list = json_array();
	vector_for_each(metric, &data->metrics) {
		// The inputs that measured this metric.
		json_t *inputs = json_array();
		for (uint32_t run = 0; run < profile->runs.count; run++)
			if (profile_run_measured(profile, run, *metric))
				json_array_append_new(
					inputs,
					json_integer(profile->runs.items[run]
							     .input));
		json_array_append_new(
			list,
			json_pack("{ss ss ss sb so}", "name",
				  export_data_text(data, (*metric)->name),
				  "title",
				  export_data_text(data, (*metric)->title),
				  "unit",
				  (*metric)->unit == UNIT_NS	  ? "ns"
				  : (*metric)->unit == UNIT_BYTES ? "bytes"
								  : "count",
				  "isDefault", *metric == data->weight,
				  "inputs", inputs));
	}
	return list;
}

// The page cannot evaluate formulas, so it gets each function's exclusive
// value over the whole profile.
static json_t *describe_formulas(struct export_data *data)
{
	const struct call_tree *tree = data->tree;
	size_t slots = tree->slot_count;
	AUTO_FREE struct amount *sums =
		XCNEWVEC(struct amount, data->functions.count * slots);
	for (size_t site = 0; site < tree->sites.count; site++)
		amounts_add(sums + data->function_of_site[site] * slots,
			    site_exclusive(tree, site), slots);
	json_t *list = json_array();
	vector_for_each(metric, &data->profile->metrics) {
		if (!(*metric)->formula)
			continue;
		json_t *values = json_array();
		for (size_t i = 0; i < data->functions.count; i++)
			json_array_append_new(
				values, json_real(metric_value(
						*metric, sums + i * slots))
						?: json_null());
		json_array_append_new(
			list,
			json_pack("{ss so}", "title",
				  export_data_text(data, (*metric)->title),
				  "values", values));
	}
	return list;
}

static json_t *describe_run(struct export_data *data, const struct run *run)
{
	struct report *strings = &data->strings;
	const struct experiment *experiment = run->experiment;
	const struct fact facts[] = {
		{ "Command", export_data_command(data, run) },
		{ "Started", run_start_date(strings, run) },
		{ "Host", data->has_arguments
				  ? experiment_fact(experiment, MANIFEST_HOST)
				  : NULL },
		{ "Kernel", experiment_fact(experiment, MANIFEST_KERNEL) },
		{ "CPU", experiment_fact(experiment, MANIFEST_CPU_NAME) },
		{ "Comment",
		  export_data_redacted(
			  data, TEXT_NAME,
			  experiment_fact(experiment, MANIFEST_COMMENT)) },
	};
	json_t *known = json_object();
	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		if (facts[i].value)
			json_object_set_new(known, facts[i].key,
					    json_string(export_data_text(
						    data, facts[i].value)));
	return json_pack(
		"{ss si so sf sf sf sf so}", "path",
		export_data_redacted(data, TEXT_INPUT_NAME, experiment->path),
		"input", run->input, "facts", known, "samples",
		(double)run->samples, "completeStacks",
		(double)run->complete_stacks, "lostSamples",
		(double)experiment->lost_samples, "durationNs",
		(double)run->duration_ns, "cpuNs",
		run->has_cpu_time ? json_real((double)run->user_ns +
					      (double)run->system_ns)
				  : json_null());
}

static json_t *describe(struct export_data *data)
{
	json_t *runs = json_array(), *inputs = json_array();
	json_t *notes = json_array();
	vector_for_each(run, &data->profile->runs)
		json_array_append_new(runs, describe_run(data, run));
	vector_for_each(input, &data->profile->inputs)
		json_array_append_new(inputs,
				      json_string(export_data_redacted(
					      data, TEXT_INPUT_NAME, *input)));
	vector_for_each(note, &data->notes)
		json_array_append_new(notes, json_string(*note));
	json_t *head = json_pack(
		"{so so so so so so}", "runs", runs, "inputs", inputs, "notes",
		notes, "metrics", describe_metrics(data), "formulas",
		describe_formulas(data), "functions", payload_functions(data));
	payload_set_sources(head, data);
	return head;
}

// The source text is compressed within the page, so the user who is about to
// share it would not see it there.
static void remark_on_sources(const json_t *head)
{
	const json_t *files = json_object_get(head, "files");
	size_t file_count = 0, line_count = 0;
	for (size_t i = 0; i < json_array_size(files); i++) {
		size_t lines = json_array_size(
			json_object_get(json_array_get(files, i), "text"));
		file_count += lines > 0;
		line_count += lines;
	}
	if (line_count)
		print_remark("the page holds source text: %zu line%s of %zu "
			     "file%s",
			     line_count, line_count == 1 ? "" : "s", file_count,
			     file_count == 1 ? "" : "s");
}

// Under -compare the page shows one input at a time, as the mean of its trials.
static void describe_trials(json_t *head, const struct analysis *analysis)
{
	AUTO(trials_deinit) struct trials trials = trials_list(analysis->query);
	json_t *counts = json_array();
	for (size_t input = 0; input < analysis->profile->inputs.count; input++)
		json_array_append_new(counts,
				      json_integer((json_int_t)trials_of_input(
					      &trials, input)));
	json_object_set_new(head, "trialCounts", counts);
	json_t *runs = json_object_get(head, "runs");
	vector_for_each(trial, &trials)
		for (size_t run = trial->runs.first; run < trial->runs.end;
		     run++)
			json_object_set_new(json_array_get(runs, run),
					    "isInTrial", json_true());
}

static struct error *make_payload(struct analysis *analysis,
				  struct buffer *payload)
{
	bool is_comparing = analysis->settings.compare != COMPARE_OFF;
	if (is_comparing || analysis->profile->inputs.count == 2)
		trials_note_endings(analysis->query);
	AUTO(export_data_deinit) struct export_data data = { 0 };
	struct error *err = export_data_init(&data, analysis, PER_LINE);
	if (err)
		return err;
	json_auto_t *head = describe(&data);
	if (is_comparing)
		describe_trials(head, analysis);
	AUTO(buffer_deinit) struct buffer columns = { 0 };
	payload_add_costs(&columns, head, &data);
	if (analysis->profile->inputs.count == 2)
		err = payload_add_comparison(&columns, head, analysis, &data);
	if (err)
		return err;

	AUTO_FREE char *text = json_dumps(head, JSON_COMPACT);
	if (!text)
		return error_new("cannot encode the report's data");
	remark_on_sources(head);
	buffer_sized(payload, text, strlen(text));
	payload_add(payload, &columns);
	return buffer_compress(payload);
}

// Writes base64 without the "=" padding at the end, which browsers do not need.
static void put_base64(FILE *out, const struct buffer *buffer)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
				     "abcdefghijklmnopqrstuvwxyz0123456789+/";
	unsigned bits = 0, count = 0;
	vector_for_each(byte, buffer) {
		bits = (bits & 63) << 8 | *byte;
		for (count += 8; count >= 6; count -= 6)
			putc_unlocked(digits[bits >> (count - 6) & 63], out);
	}
	if (count)
		putc(digits[bits << (6 - count) & 63], out);
}

struct error *export_html(struct analysis *analysis, FILE *out)
{
	AUTO(buffer_deinit) struct buffer payload = { 0 };
	struct error *err = make_payload(analysis, &payload);
	if (err)
		return err;
	const char *head_end = strstr(page_markup, "</head>");
	const char *body_end = strstr(page_markup, "</body>");
	assert(head_end && body_end); // page.html is built in.
	fprintf(out, "%.*s<style>\n%s</style>\n%.*s",
		(int)(head_end - page_markup), page_markup, page_style,
		(int)(body_end - head_end), head_end);
	fputs("<script id=\"payload\" type=\"text/plain\">", out);
	put_base64(out, &payload);
	fprintf(out, "</script>\n<script type=\"module\">\n%s</script>\n%s",
		page_script, body_end);
	return NULL;
}
