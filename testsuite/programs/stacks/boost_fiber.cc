// Works on a Boost.Context fiber, and then does nothing but switch to and fro.
#include "burn.h"

#include <boost/context/fiber.hpp>

using boost::context::fiber;

extern "C" FRAME void in_fiber()
{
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
