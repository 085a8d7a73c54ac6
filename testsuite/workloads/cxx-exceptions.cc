// C++ templates, and a hot loop that spends its time throwing exceptions
// through destructors.
//
// build: -std=c++17
// expect: main;Grid::relax 0.40
// expect: main;retry_loop 0.60
// forbid: retry_loop;Grid::relax
#include "burn.h"
#include <stdexcept>
#include <utility>

namespace solver
{
template <typename Cell, int Rank> struct Grid {
	template <typename Step> FRAME Step relax(Step ms, const char *) const
	{
		BURN(ms);
		return ms;
	}
};
} // namespace solver

static long live_guards;

struct Guard {
	Guard()
	{
		live_guards++;
	}
	~Guard()
	{
		live_guards--;
	}
};

template <int Depth> FRAME void attempt()
{
	Guard guard;
	if constexpr (Depth == 0)
		throw std::runtime_error("try again");
	else
		attempt<Depth - 1>();
}

FRAME static void retry_loop()
{
	FOR_CPU_MS(600)
	{
		int caught = 0;
		for (int i = 0; i < 100; i++) {
			try {
				attempt<4>();
			} catch (const std::exception &) {
				caught++;
			}
		}
		CHECK(caught == 100);
	}
}

int main()
{
	solver::Grid<std::pair<int, double>, 2>().relax(250, "coarse");
	solver::Grid<float, 3>().relax(150.0, "fine");
	retry_loop();
	printf("guards left: %ld\n", live_guards);
	return 0;
}
