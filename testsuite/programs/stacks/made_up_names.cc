// Coroutines, OpenMP regions and lambdas, for which compilers make up symbols.
#include <coroutine>

#include "burn.h"

#ifndef LAMBDA_ATTRIBUTE
#define LAMBDA_ATTRIBUTE __attribute__((noinline))
#endif

struct task {
	struct promise_type {
		task get_return_object()
		{
			return { std::coroutine_handle<
				promise_type>::from_promise(*this) };
		}
		std::suspend_always initial_suspend()
		{
			return {};
		}
		std::suspend_always final_suspend() noexcept
		{
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
		}
	};
	std::coroutine_handle<promise_type> handle;
};

volatile long sink;

namespace app
{
FRAME task produce(int count)
{
	for (int i = 0; i < count; i++) {
		sink = i;
		co_await std::suspend_always{};
	}
}

FRAME void spread(int count)
{
#pragma omp parallel for
	for (int i = 0; i < count; i++)
		sink = i;
}
} // namespace app

template <class F> FRAME void run(F work)
{
	work();
	NO_TAIL_CALL();
}

int main()
{
	run([]() LAMBDA_ATTRIBUTE { BURN(40); });
	run([]() LAMBDA_ATTRIBUTE { BURN(120); });
	app::produce(3).handle.resume();
}
