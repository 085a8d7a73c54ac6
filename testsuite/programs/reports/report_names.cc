// Functions that are hard to name: overloads, namesakes and a very long one.
#include "burn.h"

#include <map>
#include <string>
#include <vector>

namespace geometry
{
FRAME void scale(int ms)
{
	BURN(ms);
}

FRAME void scale(double ms, char)
{
	BURN(ms);
}

struct mesh {
	FRAME void refine() const
	{
		BURN(40);
	}
};
} // namespace geometry

template <typename T> FRAME void digest(const T &, const T &)
{
	BURN(40);
}

extern "C" FRAME void hostile() __asm__("\"=evil\033[31m;\xfe<i>\"");

void hostile()
{
	BURN(40);
}

int main()
{
	geometry::scale(90);
	geometry::scale(30.0, 'x');
	geometry::mesh().refine();
	std::map<std::string, std::vector<std::string>> index;
	digest(index, index);
	hostile();
	return 0;
}
