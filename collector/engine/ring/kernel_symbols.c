#include "collector/engine/ring/kernel_symbols.h"

#include <fcntl.h>

#include "common/base/file.h"
#include "common/base/vector.h"
#include "common/format/archive_store.h"
#include "common/safe/recording/layout.h"

struct kernel_symbol {
	uint64_t address;
	const char *line;
	bool wanted;
};

DEFINE_VECTOR(symbol_list, struct kernel_symbol);

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;
	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->line, b->line);
}

// Marks the symbol that contains `pc`, and the next one. kallsyms gives no
// sizes, so the next symbol's address is where this one ends.
static void want_around(struct symbol_list *symbols, uint64_t pc)
{
	size_t next = PARTITION_POINT(i, 0, symbols->count,
				      symbols->items[i].address <= pc);
	if (next)
		symbols->items[next - 1].wanted = true;
	if (next < symbols->count)
		symbols->items[next].wanted = true;
}

struct error *kernel_symbols_select(char *kallsyms, const struct index_map *pcs,
				    FILE *out)
{
	struct symbol_list symbols = { 0 };
	for (char *line; (line = strsep(&kallsyms, "\n"));) {
		char *rest;
		uint64_t address = strtoull(line, &rest, 16);
		if (address && rest[0] == ' ' && rest[1] &&
		    strchr("tTwW", rest[1]))
			vector_push(&symbols, (struct kernel_symbol){
						      address, line, false });
	}
	if (!symbols.count)
		return error_new("/proc/kallsyms hides its addresses (run "
				 "`sudo sysctl kernel.kptr_restrict=0`)");
	vector_sort(&symbols, compare_symbols);
	for (size_t i = 0; i < pcs->capacity; i++) {
		if (pcs->entries[i].index == INDEX_NONE)
			continue;
		// The PC may be a return address, which is looked up one byte
		// earlier, in the call. That byte can be in the previous
		// function, so keep both.
		want_around(&symbols, pcs->entries[i].key);
		want_around(&symbols, pcs->entries[i].key - 1);
	}
	vector_for_each(symbol, &symbols)
		if (symbol->wanted)
			fprintf(out, "%s\n", symbol->line);
	vector_deinit(&symbols);
	return NULL;
}

struct error *kernel_symbols_archive(const struct index_map *pcs,
				     const char *experiment_path)
{
	AUTO_FREE char *kallsyms = NULL;
	struct error *err = file_read(AT_FDCWD, "/proc/kallsyms", SIZE_MAX,
				      &kallsyms, NULL);
	if (err)
		return err;
	AUTO_FREE char *selected = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&selected, &size);
	if (!stream)
		xmalloc_failed(BUFSIZ);
	err = kernel_symbols_select(kallsyms, pcs, stream);
	fclose(stream);
	if (err)
		return err;
	AUTO_FREE char *folder =
		concat(experiment_path, "/" ARCHIVE_NAME, NULL);
	return archive_store_add_bytes(
		&(struct archive_store){ .folder = folder },
		ARCHIVE_KERNEL_SYMBOLS,
		(struct bytes){ (const uint8_t *)selected, size });
}
