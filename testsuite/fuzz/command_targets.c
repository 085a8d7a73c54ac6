// What users type at analyze: filters and commands.
#include "analyzer/cli/archive_command.h"
#include "analyzer/cli/files.h"
#include "analyzer/cli/script.h"
#include "analyzer/query/call_tree.h"
#include "analyzer/query/selection.h"
#include "testsuite/fuzz/fuzz.h"

static uint64_t total_under(struct query *query, enum selector selector,
			    const char *text)
{
	if (!fuzz_succeeded(query_select(query, selector, text)))
		return UINT64_MAX;
	size_t slot = profile_find_metric(query->profile, "totalcpu")->slot;
	return node_total(query_tree(query, PER_FUNCTION), 0)[slot].value;
}

// The input is a filter expression. If its first byte is below SELECTOR_COUNT,
// that byte chooses a selector instead, and the rest is the selector's text.
FUZZ_TARGET(filter)
{
	static struct session session;
	if (!session.inputs.count) {
		session_init(&session);
		vector_push(&session.inputs, xstrdup("finished.er"));
		REQUIRE(!session_load(&session));
	}
	struct query *query = session.analysis.query;
	enum selector selector = SELECT_FILTER;
	if (input.size && input.data[0] < SELECTOR_COUNT)
		selector = (uint8_t)*text++;

	uint64_t part = total_under(query, selector, text);
	if (part == UINT64_MAX) {
		REQUIRE(!query_selection(query, selector));
		return;
	}
	// No sample passes both a filter and its opposite.
	AUTO_FREE char *opposite = xasprintf("!(%s)", text);
	uint64_t rest = selector == SELECT_FILTER
				? total_under(query, selector, opposite)
				: 0;
	uint64_t whole = total_under(query, selector, "all");
	REQUIRE(part <= whole);
	REQUIRE(rest == UINT64_MAX || part + rest <= whole + 2);
}

// The fuzzer must not choose which files are read or written.
static void confine(struct invocation *call)
{
	const struct command *command = call->command;
	char **path = NULL;
	const char *safe = "/dev/null";
	if (command->control == control_export) {
		path = &call->args[1];
	} else if (command->control == control_redirect ||
		   command->control == control_script) {
		path = &call->args[0];
	} else if (strcmp(command->arguments, "INPUT") == 0) {
		static const char *const inputs[] = { "finished.er",
						      "unfinished.er",
						      "counted.er", "none.er" };
		path = &call->args[0];
		safe = inputs[strlen(*path) % ARRAY_SIZE(inputs)];
	}
	if (path) {
		free(*path);
		*path = xstrdup(safe);
	}
}

static void run_confined(struct session *session, const char *line)
{
	struct invocation call;
	if (fuzz_succeeded(parse_line(line, &call)) && call.command &&
	    call.command->run != command_archive) {
		confine(&call);
		fuzz_succeeded(session_run(session, call.command, call.args));
	}
	freeargv(call.args);
}

FUZZ_TARGET(commands)
{
	AUTO(session_deinit) struct session session;
	session_init(&session);
	vector_push(&session.inputs, xstrdup("finished.er"));
	char *line;
	for (int count = 0; count < 12 && (line = strsep(&text, "\n")); count++)
		run_confined(&session, line);
	fuzz_succeeded(close_report_file(&session));
}

void fuzz_analyze(const char *path, size_t choice)
{
	static const char *const scripts[][7] = {
		[FUZZ_COUNTS] = { "counts", "counts_by cpu",
				  "counts_by interval", "counts_by run" },
		[FUZZ_STUDIES] = { "summary", "study all", "advice" },
		[FUZZ_JSON] = { "printmode json", "overview", "counts", "ranks",
				"imbalance", "experiment_list" },
		{ "header", "threads", "processes" },
		{ "functions", "calltree", "bottomup", "callers-callees" },
		{ "lines", "pcs", "objects", "object_list" },
		{ "seconds", "samples", "labels", "cpus", "statistics",
		  "sample_detail" },
		{ "heapstat", "heap", "heappeak", "leaks", "datasize" },
		{ "locks", "lockholders", "iodetail", "iostat", "duration" },
		{ "export html -", "export svg -" },
		{ "export pprof -", "export firefox -", "export callgrind -",
		  "export folded -" },
	};
	AUTO(session_deinit) struct session session;
	session_init(&session);
	vector_push(&session.inputs, xstrdup(path));
	if (!fuzz_succeeded(session_load(&session)))
		return;
	size_t index = choice % ARRAY_SIZE(scripts);
	if (index == FUZZ_STUDIES && choice / ARRAY_SIZE(scripts) % 32)
		// Studies take a hundred times as long as other reports, so
		// most inputs skip them.
		index = FUZZ_JSON;
	for (const char *const *line = scripts[index]; *line; line++)
		run_confined(&session, *line);
}
