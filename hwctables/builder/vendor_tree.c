// Finds a CPU's files in a vendor's tree.
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "hwctables/builder/vendor_json.h"
#include "hwctables/lookup/catalog.h"

#define MAP_NAME "mapfile.csv"

enum {
	// How many folders deep to search. That reaches the event files from
	// the top of a Linux source tree.
	MAX_DEPTH = 5,
	PATTERN_COLUMN = 0,
	FILE_COLUMN = 2,
	TYPE_COLUMN = 3,
	ROLE_COLUMN = 6,
	COLUMN_COUNT,
};

DEFINE_VECTOR(paths, const char *);

struct search {
	struct draft *draft;
	bool found;
	const char *missing; // What a map file names but its tree lacks.
};

static void paths_deinit(struct paths *paths)
{
	vector_deinit(paths);
}

static bool is_directory(const char *path)
{
	struct stat st;
	return stat(path, &st) == 0 && S_ISDIR(st.st_mode);
}

// The folders in `directory`, or its JSON files, in order.
static struct paths list_entries(struct draft *draft, const char *directory,
				 bool folders)
{
	struct paths paths = { 0 };
	struct dirent **entries = NULL;
	int count = scandir(directory, &entries, NULL, alphasort);
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name,
			   *suffix = strrchr(name, '.');
		const char *path =
			draft_format(draft, "%s/%s", directory, name);
		if (name[0] != '.' &&
		    (folders ? is_directory(path)
			     : suffix && strcasecmp(suffix, ".json") == 0))
			vector_push(&paths, path);
		free(entries[i]);
	}
	free(entries);
	return paths;
}

// The folder of a file, or a folder itself.
static const char *folder_of(struct draft *draft, const char *path)
{
	return is_directory(path)
		       ? path
		       : draft_format(draft, "%.*s.",
				      (int)(lbasename(path) - path), path);
}

// Returns the folder that holds the map file, looking at most two levels above
// `path`, or NULL.
static const char *find_tree(struct draft *draft, const char *path)
{
	const char *directory = folder_of(draft, path);
	for (int level = 0; level <= 2; level++) {
		if (access(draft_format(draft, "%s/" MAP_NAME, directory),
			   F_OK) == 0)
			return directory;
		directory = draft_format(draft, "%s/..", directory);
	}
	return NULL;
}

// In Linux's tree, an Arm CPU's file refers to standard events by name. Their
// definitions are in the JSON files beside the map file; this loads them.
static struct error *load_dictionary(struct draft *draft, const char *path,
				     json_t *dictionary)
{
	const char *tree = find_tree(draft, path);
	if (!tree)
		return NULL;
	AUTO(paths_deinit)
	struct paths files = list_entries(draft, tree, false);
	vector_for_each(file, &files) {
		json_auto_t *root = NULL;
		struct error *err = vendor_json_load(*file, &root);
		if (err)
			return err;
		vendor_json_index(root, dictionary);
	}
	return NULL;
}

// `path` is a JSON file, or a folder of them that are all for this CPU.
static struct error *read_files(struct search *search, const char *path)
{
	struct draft *draft = search->draft;
	bool is_folder = is_directory(path);
	AUTO(paths_deinit) struct paths files = { 0 };
	if (is_folder)
		files = list_entries(draft, path, false);
	else
		vector_push(&files, path);

	search->found = true;
	json_auto_t *dictionary = json_object();
	struct error *err = draft->layout == &layout_arm
				    ? load_dictionary(draft, path, dictionary)
				    : NULL;
	for (size_t i = 0; !err && i < files.count; i++) {
		json_auto_t *root = NULL;
		err = vendor_json_load(files.items[i], &root);
		// Linux's metricgroups.json describes groups of formulas and
		// holds no events, so skip it.
		if (!err && !(is_folder && strcmp(lbasename(files.items[i]),
						  "metricgroups.json") == 0))
			err = vendor_json_read(draft, files.items[i], root,
					       dictionary);
	}
	return err;
}

static void split_row(char *line, const char *columns[COLUMN_COUNT])
{
	for (size_t i = 0; i < COLUMN_COUNT; i++) {
		char *cell = strsep(&line, ",");
		if (cell) {
			cell += strspn(cell, " \t\"");
			cell[strcspn(cell, " \t\"")] = '\0';
		}
		columns[i] = cell ? cell : "";
	}
}

static const char *pmu_of_role(const char *role)
{
	if (strcasecmp(role, "Core") == 0)
		return "cpu_core";
	return strcasecmp(role, "Atom") == 0 ? "cpu_atom" : "cpu_lowpower";
}

static struct error *read_map(struct search *search, const char *directory,
			      const char *map)
{
	struct draft *draft = search->draft;
	AUTO_FREE char *text = NULL;
	AUTO_FREE char *model = model_of_id(draft->id);
	size_t size;
	struct error *err = vendor_read_text(map, &text, &size);
	for (char *rest = text, *line;
	     !err && (line = strsep(&rest, "\r\n"));) {
		const char *row[COLUMN_COUNT];
		split_row(line, row);
		bool hybrid = strcasecmp(row[TYPE_COLUMN], "hybridcore") == 0;
		if ((!hybrid && strcasecmp(row[TYPE_COLUMN], "core") != 0) ||
		    !cpu_pattern_matches(row[PATTERN_COLUMN], draft->id))
			continue;
		const char *path = draft_format(
			draft, "%s/%s", directory,
			row[FILE_COLUMN] + (row[FILE_COLUMN][0] == '/'));
		if (access(path, F_OK) != 0) {
			search->missing = path;
			if (!hybrid)
				break;
			draft_skip(draft, path, "the file is missing");
			continue;
		}
		if (!cpu_pattern_matches(row[PATTERN_COLUMN], model))
			draft->cpu_pattern =
				draft_format(draft, "%s", row[PATTERN_COLUMN]);
		draft->pmu = hybrid ? pmu_of_role(row[ROLE_COLUMN]) : NULL;
		err = read_files(search, path);
		if (!hybrid)
			break;
	}
	return err;
}

static bool is_same_file(const char *one, const char *other)
{
	struct stat a, b;
	return stat(one, &a) == 0 && stat(other, &b) == 0 &&
	       a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

// Refuses a file that the map file assigns to a different CPU. The kernel would
// accept that CPU's codes without complaint, and count the wrong events.
static struct error *check_against_map(struct draft *draft, const char *path)
{
	const char *tree = find_tree(draft, path), *owner = NULL;
	if (!tree)
		return NULL;
	const char *folder = folder_of(draft, path);
	// Whether a row has matched our CPU. Only the first such row counts.
	bool has_own_row = false;
	AUTO_FREE char *text = NULL;
	size_t size;
	struct error *err = vendor_read_text(
		draft_format(draft, "%s/" MAP_NAME, tree), &text, &size);
	for (char *rest = text, *line;
	     !err && (line = strsep(&rest, "\r\n"));) {
		const char *row[COLUMN_COUNT];
		split_row(line, row);
		const char *named =
			draft_format(draft, "%s/%s", tree, row[FILE_COLUMN]);
		bool is_its_row =
			row[FILE_COLUMN][0] && (is_same_file(named, path) ||
						is_same_file(named, folder));
		bool matches =
			!has_own_row &&
			cpu_pattern_matches(row[PATTERN_COLUMN], draft->id);
		if (matches && is_its_row)
			return NULL;
		has_own_row |=
			matches && strcasecmp(row[TYPE_COLUMN], "core") == 0;
		if (is_its_row && !owner)
			owner = row[PATTERN_COLUMN];
	}
	if (owner && layout_of_cpu(owner) != draft->layout)
		return error_new(
			"%s is for %s, not %s; name the CPU with --cpu", path,
			owner, draft->id);
	if (owner)
		draft_warn_of_other_cpu(draft, path, owner);
	return err;
}

// Arm's own repository has no map file. Each of its files states the MIDR of
// its CPU, so pick by that.
static struct error *pick_by_midr(struct search *search,
				  const struct paths *files, bool *any_ret)
{
	struct draft *draft = search->draft;
	vector_for_each(file, files) {
		json_auto_t *root = NULL;
		struct error *err = vendor_json_load(*file, &root);
		if (err)
			return err;
		unsigned long long midr = vendor_json_midr(root);
		*any_ret |= midr != 0;
		if (midr &&
		    cpu_pattern_matches(draft_format(draft, MIDR_FORMAT, midr),
					draft->id))
			return read_files(search, *file);
	}
	return NULL;
}

static struct error *search_tree(struct search *search, const char *directory,
				 int depth)
{
	struct draft *draft = search->draft;
	const char *map = draft_format(draft, "%s/" MAP_NAME, directory);
	if (access(map, F_OK) == 0)
		return read_map(search, directory, map);

	AUTO(paths_deinit)
	struct paths files = list_entries(draft, directory, false);
	bool names_cpus = false;
	struct error *err = NULL;
	if (depth == 0 || draft->layout == &layout_arm)
		err = pick_by_midr(search, &files, &names_cpus);
	if (!err && depth == 0 && files.count && !names_cpus)
		return check_against_map(draft, directory)
			       ?: read_files(search, directory);

	AUTO(paths_deinit)
	struct paths folders = list_entries(draft, directory, true);
	vector_for_each(folder, &folders) {
		if (!err && !search->found && depth < MAX_DEPTH)
			err = search_tree(search, *folder, depth + 1);
	}
	return err;
}

// Without a map file, only the file's name tells which cores of a hybrid CPU it
// describes. The names of Intel's small cores end in "mont", as in Gracemont.
static void guess_pmu(struct draft *draft, const char *path)
{
	AUTO(catalog_cleanup) struct catalog *catalog = NULL;
	struct problem problem;
	if (catalog_open(draft->id, &catalog, &problem) &&
	    catalog->cpu.kind_count > 1)
		draft->pmu = strcasestr(lbasename(path), "mont") ? "cpu_atom"
								 : "cpu_core";
}

struct error *draft_read_vendor_files(struct draft *draft, const char *path)
{
	struct search search = { .draft = draft };
	if (access(path, R_OK) != 0)
		return error_new("%s: %s; --from takes a vendor's tree, a JSON "
				 "file, sysfs or libpfm4",
				 path, strerror(errno));
	if (!is_directory(path)) {
		guess_pmu(draft, path);
		return check_against_map(draft, path)
			       ?: read_files(&search, path);
	}
	struct error *err = search_tree(&search, path, 0);
	if (err || search.found)
		return err;
	if (search.missing)
		return error_new("%s is described in %s, which is missing; "
				 "fetch it from the vendor",
				 draft->id, search.missing);
	AUTO_FREE char *model = model_of_id(draft->id);
	return error_new("nothing in %s is for %s; %s, or name its JSON file "
			 "with --from",
			 path, draft->id,
			 strcmp(model, draft->id) == 0 &&
					 draft->layout != &layout_arm
				 ? "add the stepping to the id"
				 : "fetch newer files");
}
