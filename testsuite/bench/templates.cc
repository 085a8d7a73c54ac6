// Input for the compiler benchmark: many instantiations of large templates.
#include <algorithm>
#include <functional>
#include <map>
#include <regex>
#include <sstream>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#ifndef COPIES
#define COPIES 4
#endif

template <int N> struct Key {
	int parts[N % 3 + 1];
	bool operator<(const Key &other) const
	{
		return parts[0] < other.parts[0];
	}
};

template <int N> std::string digest(const std::vector<int> &numbers)
{
	using Value = std::variant<int, std::string, std::vector<Key<N>>>;
	std::map<Key<N>, Value> values;
	std::unordered_map<int, std::function<Key<N>(int)>> makers;
	std::vector<Key<N>> keys;
	for (int number : numbers) {
		makers[number] = [=](int n) {
			return Key<N>{ { n * number } };
		};
		keys.push_back(makers[number](N));
		values[keys.back()] = number % 2 ? Value(keys) : Value(number);
	}
	std::stable_sort(keys.begin(), keys.end());
	std::ostringstream text;
	for (const auto &key : keys)
		std::visit([&](const auto &value) { text << sizeof(value); },
			   values[key]);
	return std::regex_replace(text.str(), std::regex("[0-4]+"), "-");
}

template <int... N>
std::string digest_all(const std::vector<int> &numbers,
		       std::integer_sequence<int, N...>)
{
	return (digest<N>(numbers) + ...);
}

std::string digest_all(const std::vector<int> &numbers)
{
	return digest_all(numbers, std::make_integer_sequence<int, COPIES>());
}
