// Allocates and works on a Boost.Context fiber, and then switches to and fro.
#include "burn.h"

#include <boost/context/fiber.hpp>

using boost::context::fiber;

extern "C" FRAME void in_fiber()
{
	KEEP(malloc(12345));
	BURN(100);
}

int main()
{
	fiber other([](fiber &&back) {
		in_fiber();
		FOR_CPU_MS(150)
		for (int i = 0; i < 10000; i++)
			back = std::move(back).resume();
		return std::move(back);
	});
	while (other)
		other = std::move(other).resume();
}
