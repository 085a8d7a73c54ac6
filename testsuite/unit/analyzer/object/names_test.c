#include "analyzer/object/manglings.h"
#include "analyzer/object/names.h"
#include "common/base/alloc.h"
#include "testsuite/unit/unit.h"

static const char *const pieces[][2] = {
	{ "parse", "parse" },
	{ "parse.cold", "parse" },
	{ "parse.part.0.isra.3.cold", "parse" },
	{ "_Z5parsePKc.constprop.12", "_Z5parsePKc" },
	{ "parse.llvm.123456", "parse" },
	{ "memcpy@@GLIBC_2.14", "memcpy" },
	{ "main._omp_fn.0", "main._omp_fn.0" },
	{ "main._omp_fn.0.cold", "main._omp_fn.0" },
	{ "_Z3geni.resume", "_Z3geni" },
	{ "_Z3geni.actor.cold", "_Z3geni" },
	{ "_ZN2ns3genEPZNS_3genEiE18_ZN2ns3genEi.Frame.actor", "_ZN2ns3genEi" },
	{ "_Z3genP13_Z3genv.frame.destroy", "_Z3genv" },
	{ "_ZL1fv.__uniq.2871.llvm.55", "_ZL1fv" },
	{ "parse.lto_priv.0", "parse" },
	{ "task.resume", "task.resume" },
	{ "box.partition", "box.partition" },
	{ ".cold", ".cold" },
	{ "", "" },
};

START_TEST(pieces_join_their_function)
{
	AUTO_FREE char *name = name_of_whole_function(pieces[_i][0]);
	ck_assert_str_eq(name, pieces[_i][1]);
}
END_TEST

// The symbol, its long name (NULL: unchecked) and its short name.
static const char *const names[][3] = {
	{ "main", "main", "main" },
	{ "_Z5parsePKc", "parse(char const*)", "parse" },
	{ "_Znwm@plt", "operator new(unsigned long)@plt", "operator new@plt" },
	{ "_ZNSt6vectorIiSaIiEE9push_backERKi", NULL,
	  "std::vector::push_back" },
	{ "_Z3maxIiET_S0_S0_", "int max<int>(int, int)", "max" },
	{ "_ZN12_GLOBAL__N_11fEv", NULL, "(anonymous namespace)::f" },
	{ "_ZNKSt4lessIiEclERKiS2_", NULL, "std::less::operator()" },
	{ "_ZlsIiEvT_S0_", NULL, "operator<<" },
	{ "_ZltIiEbT_S0_", NULL, "operator<" },
	{ "_ZNK3PtrIiEptEv", NULL, "Ptr::operator->" },
	{ "_ZN3VecIiEixEm", NULL, "Vec::operator[]" },
	{ "_Z4nameB5cxx11v", "name[abi:cxx11]()", "name" },
	{ "_ZZ4sortiENKUliE_clEi", NULL, "sort::{lambda#1}::operator()" },
	{ "_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write",
	  "core::fmt::write" },
	{ "_ZN70_$LT$alloc..vec..Vec$LT$T$C$A$GT$$u20$as$u20$core..ops..drop.."
	  "Drop$GT$4drop17h0123456789abcdefE",
	  "<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop",
	  "alloc::vec::Vec::drop" },
	{ "_RINvNtC3std3mem8align_ofjE", "std::mem::align_of::<usize>",
	  "std::mem::align_of" },
	{ "_D3app4workFiZv", "app.work(int)", "app.work" },
	{ "__solver_MOD_smooth", "solver::smooth", "solver::smooth" },
	{ "__solver.impl_MOD_f", "solver::impl::f", "solver::impl::f" },
	{ "_QMmodSs1modFsubPfun", "mod::s1mod::sub::fun",
	  "mod::s1mod::sub::fun" },
	{ "_QPsolve", "solve", "solve" },
	{ "_QMmodEintvar", "_QMmodEintvar", "_QMmodEintvar" },
	{ "solver_mp_smooth_", "solver::smooth", "solver::smooth" },
	{ "solver_mp_smooth_IP_in_", "solver::smooth::in",
	  "solver::smooth::in" },
	{ "master.0.solve_", "solve::{entries}", "solve::{entries}" },
	{ "s_mp_add", "s_mp_add", "s_mp_add" },
	{ "__GET_MOD_INFO", "__GET_MOD_INFO", "__GET_MOD_INFO" },
	{ "bpf_object__open", "bpf_object__open", "bpf_object__open" },
	{ "_Z3pari._omp_fn.2", "par(int)::{omp#2}", "par::{omp#2}" },
	{ "_Z3pari.omp_outlined", "par(int)::{omp#0}", "par::{omp#0}" },
	{ "__m_MOD_f._omp_fn.1", "m::f::{omp#1}", "m::f::{omp#1}" },
	{ ".omp_outlined..3", "{omp#3}", "{omp#3}" },
	{ "main.(*Tree).Walk", "main.(*Tree).Walk", "main.(*Tree).Walk" },
	{ "<unknown in a.so>", NULL, "<unknown in a.so>" },
	{ "_Zbroken", "_Zbroken", "_Zbroken" },
};

START_TEST(names_are_demangled_and_shortened)
{
	AUTO_FREE char *long_name = name_demangled(names[_i][0]);
	AUTO_FREE char *short_name = name_shortened(names[_i][0]);
	if (names[_i][1])
		ck_assert_str_eq(long_name, names[_i][1]);
	ck_assert_str_eq(short_name, names[_i][2]);
}
END_TEST

START_TEST(shortening_any_text_never_lengthens_it)
{
	static const char *const parts[] = { "<",     ">",	"(",
					     ")",     "::",	" as ",
					     " for ", "impl ",	"operator",
					     "->",    "[abi:",	"]",
					     "x",     " const", " " };
	uint64_t seed = 1;
	for (int round = 0; round < 5000; round++) {
		AUTO_FREE char *name = xstrdup("");
		for (unsigned count = unit_random(&seed) % 12; count; count--)
			name = reconcat(
				name, name,
				parts[unit_random(&seed) % ARRAY_SIZE(parts)],
				NULL);
		AUTO_FREE char *shortened = name_shortened(name);
		if (strlen(shortened) > strlen(name))
			ck_abort_msg("%s became %s", name, shortened);
	}
}
END_TEST

// The sanitizers' builds check that no reader strays outside such a symbol.
START_TEST(any_symbol_has_a_name_and_a_stable_whole_function)
{
	static const char *const parts[] = {
		"__",	 "_",	      "_MOD_",	 "_mp_",  "_IP_",
		"_Q",	 "M",	      "P",	 "F",	  "a",
		".",	 "9",	      "_Z",	 "SO",	  ".Frame",
		".cold", "._omp_fn.", "master.", "_ada_", "Oadd",
	};
	uint64_t seed = 2;
	for (int round = 0; round < 20000; round++) {
		AUTO_FREE char *symbol = xstrdup("");
		for (unsigned count = 1 + unit_random(&seed) % 8; count;
		     count--)
			symbol = reconcat(
				symbol, symbol,
				parts[unit_random(&seed) % ARRAY_SIZE(parts)],
				NULL);
		AUTO_FREE char *name = name_demangled(symbol);
		AUTO_FREE char *whole = name_of_whole_function(symbol);
		AUTO_FREE char *again = name_of_whole_function(whole);
		free(demangle_ada(symbol));
		if (!*name || strcmp(whole, again) != 0 ||
		    name_stem_length(symbol) >= strlen(symbol))
			ck_abort_msg("%s gave '%s' and %s", symbol, name,
				     whole);
	}
}
END_TEST

static const struct {
	const char *name, *part;
	bool occurs;
} parts_of_names[] = {
	{ "geo::Grid<long>::relax(long)", "Grid<long>::relax", true },
	{ "geo::Grid<long>::relax(long)", "Grid::relax(long)", true },
	{ "geo::Grid<long>::relax(long)", "Grid<int>::relax", false },
	{ "geo::Grid<long>::relax(long)", "Grid::relax(int)", false },
	{ "int twice<A<int, B> >(int)", "twice<A<int,B>>", true },
	{ "int twice<twice<int> >(int)", "twice<int>", false },
	{ "name[abi:cxx11](int)", "name(int)", true },
	{ "A<int>::operator()(int) const", "A<int>::operator()", true },
	{ "bool operator< <int>(int, int)", "operator< <int>", true },
};

START_TEST(a_part_may_leave_out_template_arguments)
{
	ck_assert_int_eq(
		name_has_part(parts_of_names[_i].name, parts_of_names[_i].part),
		parts_of_names[_i].occurs);
}
END_TEST

SUITE(names)
{
	tcase_add_loop_test(tests, a_part_may_leave_out_template_arguments, 0,
			    ARRAY_SIZE(parts_of_names));
	tcase_add_loop_test(tests, pieces_join_their_function, 0,
			    ARRAY_SIZE(pieces));
	tcase_add_loop_test(tests, names_are_demangled_and_shortened, 0,
			    ARRAY_SIZE(names));
	tcase_add_test(tests, shortening_any_text_never_lengthens_it);
	tcase_add_test(tests,
		       any_symbol_has_a_name_and_a_stable_whole_function);
}
