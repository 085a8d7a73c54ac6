// Generated x86-64 code, in which no sample lands, calls a function that never
// returns. That function must not pass for the first one of a fiber.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "burn.h"

FRAME _Noreturn void endless(void)
{
	// The word below the return address is then the caller's rbp, which is
	// not a link to a frame.
	KEEP(__builtin_frame_address(0));
	BURN(40);
	exit(0);
}

int main(void)
{
	// push %rbp; xor %ebp, %ebp; call *%rdi
	static const unsigned char code[] = { 0x55, 0x31, 0xed, 0xff, 0xd7 };
	void *page = mmap((void *)0x200000000000, sizeof(code),
			  PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(page, code, sizeof(code));
	((void (*)(void (*)(void)))page)(endless);
}
