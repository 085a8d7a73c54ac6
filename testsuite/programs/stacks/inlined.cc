// Spends its time in several layers of inlined code: templates, lambdas, and
// functions that no other file can call.
#include "burn.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace
{

struct Generator {
	unsigned long state = 1;

	unsigned next()
	{
		state = state * 0x5851f42d4c957f2dUL + 11;
		return state >> 40;
	}
};

} // namespace

namespace tally
{

template <typename Key> FRAME size_t distinct(const std::vector<Key> &keys)
{
	std::map<Key, int> counts;
	for (const Key &key : keys)
		counts[key]++;
	return counts.size();
}

} // namespace tally

static FRAME size_t sort_and_count(Generator &generator)
{
	std::vector<unsigned> numbers(20000);
	for (unsigned &number : numbers)
		number = generator.next();
	std::sort(numbers.begin(), numbers.end(), // The user's own line.
		  [](unsigned a, unsigned b) { return a % 1021 < b % 1021; });

	std::vector<std::string> words;
	for (size_t i = 0; i < 2000; i++)
		words.push_back(std::to_string(numbers[i] % 500));
	return tally::distinct(words);
}

int main(int argc, char **argv)
{
	Generator generator;
	FOR_CPU_MS(argc > 1 ? atoi(argv[1]) : 300)
	CHECK(sort_and_count(generator) > 0);
	return 0;
}
