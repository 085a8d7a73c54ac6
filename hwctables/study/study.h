// hwctables/study/study.h: named formulas, from the tables or from the user.
#ifndef ERPROF_STUDY_H
#define ERPROF_STUDY_H

#include <stdio.h>

#include "common/base/vector.h"
#include "hwctables/lookup/counters.h"
#include "hwctables/study/formula.h"

struct item;

struct study {
	char *name;
	char *expression; // With the tables' shorthands written out.
	char *explanation; // May be empty.
	struct formula *formula;
	char comparison[3]; // "<", "<=", ">" or ">="; empty without a
			    // threshold.
	double threshold; // NAN for none.
};

// Names are unique in a list: a study replaces an earlier one of its name.
DEFINE_VECTOR(study_list, struct study);

void study_list_deinit(struct study_list *list);
const struct study *study_list_find(const struct study_list *list,
				    const char *name);

// `names` has studies, groups of them, or "all", with commas between.
struct error *study_list_add_canned(struct study_list *list,
				    const struct catalog *catalog,
				    const char *names);
struct error *study_list_add_item(struct study_list *list,
				  const struct catalog *catalog, size_t kind,
				  const struct item *item);

// `definition` is "[NAME=]EXPRESSION [THRESHOLD]", then perhaps a line of
// explanation. With a catalog, the expression may name its studies and those of
// the list.
struct error *study_list_add_formula(struct study_list *list,
				     const struct catalog *catalog,
				     const char *definition);

struct error *study_list_add_copy(struct study_list *list,
				  const struct study *study);

// The name that such a definition gives; a new string.
char *study_name_in(const char *definition);

// What study_list_add_formula() reads back; a new string.
char *study_definition(const struct study *study);

// Whether `value` is past the threshold.
bool study_flags(const struct study *study, double value);

// The name, explanation, formula and threshold, for people. `mark` goes first.
void study_explain(const struct study *study, const char *mark, FILE *out);

#endif
