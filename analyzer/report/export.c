#include "analyzer/report/export.h"

#include <errno.h>
#include <strings.h>

#include "analyzer/report/commands.h"
#include "analyzer/report/metric_list.h"
#include "common/base/file.h"

static const struct export_format {
	const char *name;
	struct error *(*write)(struct view *view, FILE *out);
} formats[] = {
	{ "folded", export_folded },   { "svg", export_svg },
	{ "html", export_html },       { "pprof", export_pprof },
	{ "firefox", export_firefox }, { "callgrind", export_callgrind },
};

struct error *view_export_metric(const struct view *view,
				 const struct metric **ret)
{
	const struct metric *metric = view_weight_metric(view);
	if (!metric)
		return error_new("this input has no samples to export");
	if (metric != view_sort(view).metric)
		view_remark("the sort key does not add up, "
			    "so the stacks are weighted by %s",
			    metric->name);
	*ret = metric;
	return NULL;
}

static struct error *write_file(struct view *view,
				const struct export_format *format,
				const char *path)
{
	if (strcmp(path, "-") == 0) {
		view_drop_echoes(view);
		struct error *err = format->write(view, stdout);
		if (!err && (fflush(stdout) != 0 || ferror(stdout)))
			return error_from_errno(errno,
						"cannot write standard output");
		return err;
	}
	AUTO(output_file_discard) struct output_file file = { 0 };
	struct error *err = output_file_open(path, &file);
	if (!err)
		err = format->write(view, file.stream);
	return err ? err : output_file_commit(&file);
}

struct error *command_export(struct view *view, char **args)
{
	AUTO_FREE char *known = xstrdup("");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (strcasecmp(formats[i].name, args[0]) == 0) {
			struct error *err =
				write_file(view, &formats[i], args[1]);
			return err ? err : view_finish_output(view);
		}
		known = reconcat(known, known, i ? ", " : "", formats[i].name,
				 NULL);
	}
	return error_usage("unknown format '%s'; the formats are: %s", args[0],
			   known);
}
