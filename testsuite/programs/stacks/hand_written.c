// Spends an equal time in and under the assembly of hand_written_CPU.s, and on
// fibers whose first frames are built in different ways.
#include "burn.h"

#include <setjmp.h>

#ifndef MS
#define MS 40
#endif
#ifndef STEPS
#define STEPS 200000
#endif

void sp_in_register(long steps), sp_in_slot(long steps);
void through_helper(long steps), sp_disguised(long steps);
void realigns_and_calls(void (*function)(void));
void never_returns(void (*function)(void));
void wrong_cfi(void (*function)(void));
_Noreturn void start_fiber(char *top, void (*entry)(void),
			   void (*returns_to)(void), void (*argument)(void));
void fiber_label(void), fiber_trampoline(void);

static jmp_buf back;

FRAME void leaf(void)
{
	BURN(MS);
}

FRAME _Noreturn void go_back(void)
{
	longjmp(back, 1);
}

FRAME void leaf_then_back(void)
{
	leaf();
	go_back();
}

// This and its caller keep a frame pointer, which assembly must not mistake
// for its own.
FRAME void repeat(void (*kernel)(long))
{
	KEEP(__builtin_frame_address(0));
	FOR_CPU_MS(MS)
	kernel(STEPS);
}

FRAME void returning_entry(void)
{
	leaf();
	NO_TAIL_CALL();
}

FRAME void endless_entry(void)
{
	leaf();
	go_back();
}

// The code before this function must not end with a call.
FRAME __attribute__((aligned(256))) void fiber_exit(void)
{
	go_back();
}

FRAME void run_fiber(void (*entry)(void), void (*returns_to)(void))
{
	static _Alignas(16) char stack[1 << 16];
	if (!setjmp(back))
		start_fiber(stack + sizeof(stack) - 64, entry, returns_to,
			    leaf_then_back);
}

// Its large frame has pages that are never touched.
FRAME void sparse_frame(void)
{
	char unused[24 << 10];
	KEEP(unused);
	BURN(MS * 10);
	KEEP(unused);
}

FRAME void sparse_caller(void)
{
	char unused[24 << 10];
	KEEP(unused);
	sparse_frame();
	KEEP(unused);
}

int main(int argc, char **argv)
{
	(void)argv;
	KEEP(__builtin_frame_address(0));
	if (argc > 1) {
		sparse_caller();
		return 0;
	}
	repeat(sp_in_register);
	repeat(sp_in_slot);
	repeat(through_helper);
	repeat(sp_disguised);
	realigns_and_calls(leaf);
	wrong_cfi(leaf);
	if (!setjmp(back))
		never_returns(leaf_then_back);
	run_fiber(returning_entry, fiber_label);
	run_fiber(returning_entry, fiber_exit);
	run_fiber(endless_entry, NULL);
	run_fiber(fiber_trampoline, NULL);
}
