#include "analyzer/export/export.h"

#include <strings.h>

#include "analyzer/views/metric_list.h"

static const struct export_format {
	const char *name;
	export_fn *write;
} formats[] = {
	{ "folded", export_folded },   { "svg", export_svg },
	{ "html", export_html },       { "pprof", export_pprof },
	{ "firefox", export_firefox }, { "callgrind", export_callgrind },
};

struct error *analysis_export_metric(const struct analysis *analysis,
				     const struct metric **ret)
{
	const struct metric *metric = analysis_weight_metric(analysis);
	if (!metric)
		return error_new("this input has no samples to export");
	if (metric != analysis_sort(analysis).metric)
		print_remark("the sort key does not add up, "
			     "so the stacks are weighted by %s",
			     metric->name);
	*ret = metric;
	return NULL;
}

struct error *export_find_format(const char *name, export_fn **ret)
{
	AUTO_FREE char *known = xstrdup("");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (strcasecmp(formats[i].name, name) == 0) {
			*ret = formats[i].write;
			return NULL;
		}
		known = reconcat(known, known, i ? ", " : "", formats[i].name,
				 NULL);
	}
	return error_usage("unknown format '%s'; the formats are: %s", name,
			   known);
}
