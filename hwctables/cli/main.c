// hwctable: lists, checks and builds counter tables.
#include <errno.h>
#include <getopt.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>

#include "common/base/file.h"
#include "common/safe/suggest.h"
#include "config.h"
#include "hwctables/builder/build.h"
#include "hwctables/builder/check.h"
#include "hwctables/listing/listing.h"
#include "hwctables/lookup/resolve.h"
#include "hwctables/study/study.h"

struct request {
	const char *cpu, *table, *source, *output;
	bool install;
	char **words; // After the command; ends with NULL.
};

static const char help[] =
	"Examples:\n"
	"  hwctable list cache                       this CPU's cache events\n"
	"  hwctable encode --cpu zen4 dcm ex_ret_brn what perf_event_open() is "
	"given\n"
	"  hwctable build --from perfmon --install   add all the vendor's "
	"events\n"
	"\n"
	"Usage:\n"
	"  hwctable list [PATTERN]      events, by name, shell pattern or "
	"topic\n"
	"  hwctable studies [NAME]...   canned formulas, with their "
	"explanations\n"
	"  hwctable encode EVENT...     name, type, config and config1, with "
	"tabs between\n"
	"  hwctable cpus                the built-in tables\n"
	"  hwctable check [TABLE]...    look for mistakes; by default in every "
	"table\n"
	"  hwctable build --from SOURCE (-o TABLE | --install)\n"
	"\n"
	"Options:\n"
	"  --cpu ID        GenuineIntel-6-55-4, an Arm MIDR, or a name from "
	"'cpus';\n"
	"                  by default this machine\n"
	"  --table TABLE   use this file instead of a CPU's tables\n"
	"  --from SOURCE   Intel's perfmon, Linux's pmu-events or Arm's PMU "
	"files (the\n"
	"                  tree, or one JSON file of it), sysfs, or libpfm4\n"
	"  -o TABLE        where to write the table; - is standard output\n"
	"  --install       write it where collect looks: $ERPROF_TABLES, or "
	"else\n"
	"                  ~/.local/share/erprof/tables\n"
	"  --help, --version\n";

static struct error *open_catalog(const struct request *request,
				  struct catalog **ret)
{
	struct problem problem;
	char id[MAX_CPU_ID];
	if (request->cpu && request->table)
		return error_usage("give --cpu or --table, not both");
	if (request->table ? catalog_open_table(request->table, ret, &problem)
			   : catalog_open(request->cpu, ret, &problem))
		return NULL;
	if (request->cpu && !cpu_id_normalize(request->cpu, id, sizeof(id)))
		return error_usage("%s", problem.text);
	return error_new("%s", problem.text);
}

static struct error *run_list(const struct request *request)
{
	AUTO(catalog_cleanup) struct catalog *catalog = NULL;
	struct error *err = open_catalog(request, &catalog);
	if (err)
		return err;
	const char *pattern = request->words[0];
	if (!pattern) {
		listing_print_cpu(stdout, catalog);
		putchar('\n');
	}
	if (listing_print_events(stdout, catalog, pattern) == 0)
		return error_new("no event of %s matches '%s'; 'hwctable "
				 "build' adds the vendor's full list",
				 catalog_cpu(catalog), pattern);
	return NULL;
}

static struct error *run_studies(const struct request *request)
{
	AUTO(catalog_cleanup) struct catalog *catalog = NULL;
	AUTO(study_list_deinit) struct study_list studies = { 0 };
	struct error *err = open_catalog(request, &catalog);
	if (!err && !request->words[0])
		return listing_print_studies(stdout, catalog, NULL);
	for (char **name = request->words; !err && *name; name++)
		err = study_list_add_canned(&studies, catalog, *name);
	vector_for_each(study, &studies)
		study_explain(study, " ", stdout);
	return err;
}

static struct error *print_encoding(const struct catalog *catalog,
				    const char *name)
{
	struct resolved counter;
	struct problem problem;
	if (!resolve_counter(catalog, name, &counter, &problem))
		return error_new("%s", problem.text);
	const struct counter_entry *entry = &counter.entries[0];
	if (entry->type == PMU_TYPE_UNKNOWN)
		printf("%s\t%s", name,
		       catalog->cpu.kinds[counter.kinds[0]].pmu);
	else
		printf("%s\t%" PRIu32, name, entry->type);
	printf("\t0x%" PRIx64 "\t0x%" PRIx64 "\n", entry->config,
	       entry->config1);
	return NULL;
}

static struct error *run_encode(const struct request *request)
{
	if (!request->words[0])
		return error_usage("encode needs an event's name; 'hwctable "
				   "list' shows them");
	AUTO(catalog_cleanup) struct catalog *catalog = NULL;
	struct error *last = open_catalog(request, &catalog);
	for (char **name = request->words; catalog && *name; name++) {
		struct error *err = print_encoding(catalog, *name);
		if (err && last)
			error_report("hwctable", last);
		last = err ? err : last;
	}
	return last;
}

static struct error *run_cpus(const struct request *request UNUSED)
{
	for (const struct builtin_table *b = builtin_tables; b->name; b++) {
		AUTO(table_deinit) struct table table;
		struct problem problem;
		if (!table_peek_builtin(b, &table, &problem))
			return error_new("%s", problem.text);
		if (table.cpu_pattern)
			printf("%-19s %-54s %s\n", b->name, table.title,
			       table.cpu_pattern);
		else
			printf("%-19s %s\n", b->name, table.title);
	}
	return NULL;
}

static size_t check_one(const char *name)
{
	size_t mistakes = check_table(name, stderr);
	if (!mistakes)
		printf("%s: ok\n", name);
	return mistakes;
}

static size_t check_everything(void)
{
	size_t mistakes = 0;
	for (const struct builtin_table *b = builtin_tables; b->name; b++)
		mistakes += check_one(b->name);
	char directory[PATH_MAX];
	if (!user_table_directory(directory, sizeof(directory)))
		return mistakes;
	AUTO_FREE char *pattern = concat(directory, "/*" TABLE_SUFFIX, NULL);
	AUTO(globfree) glob_t found = { 0 };
	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		mistakes += check_one(found.gl_pathv[i]);
	return mistakes;
}

static struct error *run_check(const struct request *request)
{
	size_t mistakes = request->table ? check_one(request->table) : 0;
	for (char **name = request->words; *name; name++)
		mistakes += check_one(*name);
	if (!request->table && !request->words[0])
		mistakes = check_everything();
	return mistakes ? error_new("%zu mistake(s)", mistakes) : NULL;
}

static struct error *run_build(const struct request *request)
{
	if (!request->source)
		return error_usage("build needs --from: a vendor's tree, a "
				   "JSON file, sysfs or libpfm4");
	if (!request->output == !request->install)
		return error_usage("build needs either -o TABLE or --install");
	return build_table(request->cpu, request->source, request->output);
}

static const struct command {
	const char *name;
	struct error *(*run)(const struct request *request);
	const char *options; // Their codes in `long_options`.
	int max_words;
} commands[] = {
	{ "list", run_list, "ct", 1 },
	{ "studies", run_studies, "ct", INT_MAX },
	{ "encode", run_encode, "ct", INT_MAX },
	{ "cpus", run_cpus, "", 0 },
	{ "check", run_check, "t", INT_MAX },
	{ "build", run_build, "cfoi", 0 },
};

static const struct option long_options[] = {
	{ "cpu", required_argument, NULL, 'c' },
	{ "table", required_argument, NULL, 't' },
	{ "from", required_argument, NULL, 'f' },
	{ "output", required_argument, NULL, 'o' },
	{ "install", no_argument, NULL, 'i' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ 0 },
};

static struct error *refuse_option(const char *word)
{
	struct suggestion nearest = { .typed = word + strspn(word, "-") };
	for (const struct option *option = long_options; option->name; option++)
		suggestion_offer(&nearest, option->name);
	if (nearest.best)
		return error_usage("unknown option '%s'; did you mean '--%s'?",
				   word, nearest.best);
	return error_usage("unknown option '%s'; try --help", word);
}

// `given` is indexed by an option's code.
static struct error *parse_options(int argc, char **argv, const char **given)
{
	for (int before = optind, code;
	     (code = getopt_long(argc, argv, ":o:hV", long_options, NULL)) !=
	     -1;
	     before = optind) {
		if (code == ':')
			return error_usage("%s needs a value",
					   argv[optind - 1]);
		// After a bad letter in the middle of a word such as "-cpu",
		// optind still points at that word. After any other bad option
		// it points at the next.
		if (code == '?')
			return refuse_option(
				argv[optind - (optind > before &&
					       argv[optind - 1][0] == '-')]);
		given[code] = optarg ? optarg : "";
	}
	return NULL;
}

static struct error *run_command(const struct command *command,
				 const char **given, char **words,
				 int word_count)
{
	for (const struct option *option = long_options; option->name;
	     option++) {
		if (given[option->val] &&
		    !strchr(command->options, option->val))
			return error_usage("%s takes no --%s", command->name,
					   option->name);
	}
	if (word_count > command->max_words)
		return error_usage("%s: unexpected '%s'; try --help",
				   command->name, words[command->max_words]);
	return command->run(&(struct request){ .cpu = given['c'],
					       .table = given['t'],
					       .source = given['f'],
					       .output = given['o'],
					       .install = given['i'],
					       .words = words });
}

static struct error *run(int argc, char **argv)
{
	const char *given[CHAR_MAX] = { 0 };
	struct error *err = parse_options(argc, argv, given);
	if (err)
		return err;
	if (given['h'] || given['V']) {
		fputs(given['h'] ? help
				 : "hwctable (erprof) " PACKAGE_VERSION "\n",
		      stdout);
		return NULL;
	}
	if (optind >= argc)
		return error_usage("name a command: list, studies, encode, "
				   "cpus, check or build; try --help");
	struct suggestion nearest = { .typed = argv[optind] };
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(commands[i].name, argv[optind]) == 0)
			return run_command(&commands[i], given,
					   argv + optind + 1,
					   argc - optind - 1);
		suggestion_offer(&nearest, commands[i].name);
	}
	if (nearest.best)
		return error_usage("unknown command '%s'; did you mean '%s'?",
				   argv[optind], nearest.best);
	return error_usage("unknown command '%s'; try --help", argv[optind]);
}

int main(int argc, char **argv)
{
	xmalloc_set_program_name("hwctable");
	struct error *err = run(argc, argv);
	if (!err)
		err = stream_flush(stdout, "the output");
	return err ? error_report("hwctable", err) : 0;
}
