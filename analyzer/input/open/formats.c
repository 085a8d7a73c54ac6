#include "analyzer/input/open/formats.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "analyzer/input/erprof/directory.h"
#include "analyzer/input/perf/perf_data.h"
#include "analyzer/input/pmcstat/pmcstat.h"
#include "common/base/file.h"
#include "common/base/line_reader.h"
#include "common/format/group_file.h"

// Every reader has a row here. The first that recognizes an input reads it. Our
// own takes every directory, so it stays last.
static const struct experiment_format *const formats[] = {
	&perf_data_format,
	&pmcstat_format,
	&directory_format,
};

static const struct experiment_format *format_of(const char *path,
						 struct bytes head)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (formats[i]->recognizes(path, head))
			return formats[i];
	return NULL;
}

bool is_input_file(const char *path)
{
	AUTO(file_unmap) struct bytes head = { 0 };
	error_destroy(file_map(AT_FDCWD, path, &head));
	return head.size &&
	       (format_of(path, head) || group_file_recognizes(head));
}

static struct error *find_format(const char *path,
				 const struct experiment_format **ret)
{
	struct stat st;
	if (stat(path, &st) < 0)
		return errno == ENOENT
			       ? error_new(
					 "no such experiment; record one with "
					 "'collect PROGRAM'")
			       : error_from_errno(errno, "cannot open it");

	if (S_ISFIFO(st.st_mode))
		return error_new("a pipe cannot be an input; save it to a "
				 "file, and give that");

	AUTO(file_unmap) struct bytes head = { 0 };
	if (!S_ISDIR(st.st_mode)) {
		struct error *err = file_map(AT_FDCWD, path, &head);
		if (err)
			return err;
		if (!head.size)
			return error_new("the file is empty; give an "
					 "experiment, such as test.1.er");
	}
	*ret = format_of(path, head);
	if (*ret)
		return NULL;
	return refuse_utf16(head)
		       ?: error_new(
				  "not an experiment or any other known input; "
				  "'collect PROGRAM' records one, such as "
				  "test.1.er");
}

struct error *experiment_open(const char *path, struct experiment **ret)
{
	struct experiment *experiment = experiment_create(path);
	struct error *err = find_format(path, &experiment->format);
	if (!err)
		err = experiment->format->open(experiment);
	if (err) {
		experiment_destroy(experiment);
		return error_wrap(err, "%s", path);
	}
	*ret = experiment;
	return NULL;
}
