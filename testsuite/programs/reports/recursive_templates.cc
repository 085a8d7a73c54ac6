// Recursion through functions with long names, and two instances of a template.
// The argument is how many milliseconds `leaf` takes, spread over 20 depths.
#include "burn.h"

#include <map>
#include <string>

using table = std::map<std::string, std::map<std::string, std::string>>;

namespace geo
{
template <typename T> struct Grid {
	FRAME void relax(T)
	{
		BURN(20);
	}
};

template <typename T> FRAME void leaf(const T &, double ms)
{
	BURN(ms);
}

// NOLINTNEXTLINE(misc-no-recursion): that is what is tested.
template <typename T> FRAME void descend(const T &data, int depth, double ms)
{
	leaf(data, ms);
	if (depth > 1)
		descend(data, depth - 1, ms);
	NO_TAIL_CALL();
}
} // namespace geo

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	geo::Grid<long>().relax(1);
	geo::Grid<double>().relax(1);
	geo::descend(table(), 20, strtod(argv[1], nullptr) / 20);
	return 0;
}
