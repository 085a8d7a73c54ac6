#include "hwctables/builder/build.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

#include "common/base/file.h"
#include "common/base/text.h"
#include "hwctables/builder/check.h"
#include "hwctables/builder/draft.h"

// `cpu` is an id or the name of a built-in table. The vendors' map files list
// only ids, so a name is turned into the id of one CPU that its table covers.
static struct error *choose_cpu(struct draft *draft, const char *cpu)
{
	const struct builtin_table *builtin = builtin_table_find(cpu);
	if (!builtin) {
		if (cpu_id_normalize(cpu, draft->id, sizeof(draft->id)))
			return NULL;
		return error_usage("unknown CPU '%s'; give --cpu an id such as "
				   "GenuineIntel-6-55-4, an Arm MIDR, or a "
				   "name from 'hwctable cpus'",
				   cpu);
	}
	AUTO(table_deinit) struct table table;
	struct problem problem;
	if (!table_peek_builtin(builtin, &table, &problem) ||
	    !table.cpu_pattern || !example_cpu(table.cpu_pattern, draft->id))
		return error_usage(
			"the table %s is not for one model; give --cpu an id",
			cpu);
	draft->cpu_pattern = draft_format(draft, "%s", table.cpu_pattern);
	return NULL;
}

static struct error *read_source(struct draft *draft, const char *source,
				 const char *own_id)
{
	bool is_sysfs = strcasecmp(source, "sysfs") == 0;
	if (!is_sysfs && strcasecmp(source, "libpfm4") != 0)
		return draft_read_vendor_files(draft, source);
	AUTO_FREE char *model = model_of_id(draft->id);
	if (!cpu_pattern_matches(
		    draft->cpu_pattern ? draft->cpu_pattern : model, own_id))
		return error_usage("%s describes this machine, %s, not %s; "
				   "leave out --cpu",
				   source, own_id, draft->id);
	return is_sysfs ? draft_read_sysfs(draft, "")
			: draft_read_libpfm(draft);
}

static struct error *choose_installed_path(struct draft *draft,
					   const char **ret)
{
	char directory[PATH_MAX];
	if (!user_table_directory(directory, sizeof(directory)))
		return error_new("there is no home directory; set "
				 "ERPROF_TABLES to a folder");
	for (char *end = directory; *end;) {
		end = strchrnul(end + 1, '/');
		AUTO_FREE char *part = xstrndup(directory, end - directory);
		if (mkdir(part, 0777) != 0 && errno != EEXIST)
			return error_from_errno(errno, "cannot make %s", part);
	}
	AUTO_FREE char *model = model_of_id(draft->id);
	// A table whose pattern came from a map file is named by the whole id,
	// since two steppings of one model can have different events.
	*ret = draft_format(draft, "%s/%s" TABLE_SUFFIX, directory,
			    draft->cpu_pattern ? draft->id : model);
	return NULL;
}

static struct error *save(const struct draft *draft, const char *source,
			  const char *path)
{
	if (strcmp(path, "-") == 0) {
		draft_write(draft, source, stdout);
		return NULL;
	}
	struct output_file file;
	struct error *err = output_file_open(path, &file);
	if (err)
		return err;
	draft_write(draft, source, file.stream);
	return output_file_commit(&file);
}

static void print_remarks(const struct draft *draft)
{
	vector_for_each(remark, &draft->remarks) {
		AUTO_FREE char *shown = text_printable(*remark);
		fprintf(stderr, "hwctable: %s\n", shown);
	}
	if (draft->formula_count)
		fprintf(stderr,
			"hwctable: skipped %zu metric(s): they are formulas, "
			"not events\n",
			draft->formula_count);
	if (draft->uncore_count)
		fprintf(stderr,
			"hwctable: skipped %zu uncore event(s): they belong to "
			"no thread\n",
			draft->uncore_count);
}

struct error *build_table(const char *cpu, const char *source,
			  const char *output)
{
	AUTO(draft_deinit) struct draft draft = { 0 };
	struct cpu_id here;
	cpu_id_read("", &here);
	struct error *err = choose_cpu(&draft, cpu ? cpu : here.kinds[0].id);
	if (err)
		return err;
	draft.layout = layout_of_cpu(draft.id);
	err = read_source(&draft, source, here.kinds[0].id);
	if (err)
		return err;
	print_remarks(&draft);
	if (!draft.events.count)
		return error_new("%s has no core events for %s", source,
				 draft.id);
	if (!output)
		err = choose_installed_path(&draft, &output);
	if (output)
		err = save(&draft, source, output);
	if (!err)
		fprintf(stderr, "hwctable: wrote %zu events for %s to %s\n",
			draft.events.count, draft.id, output);
	return err;
}
