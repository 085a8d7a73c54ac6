// analyzer/profile/libc_frames.h: shows a call of the C library as the
// programmer wrote it.
//
// How a C library gets from read() to the kernel changes between its versions,
// and with the program's compiler flags. So that a profile does not, two kinds
// of frame are left out:
//
//     main > read > read > __syscall_cancel > __syscall_cancel_arch
//            ^^^^          ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
//            inlined from  private frames around a system call
//            a header
#ifndef ERPROF_LIBC_FRAMES_H
#define ERPROF_LIBC_FRAMES_H

#include "analyzer/profile/stacks.h"

// What has been learnt of one trie's addresses. All zeros is empty.
struct libc_frames {
	VECTOR(uint8_t) verdicts; // By address; see libc_frames.c.
	struct index_map public_stacks; // By the stack that they replace.
};

void libc_frames_deinit(struct libc_frames *frames);

// `stack` ends where a thread was interrupted. If that is at a system call of
// the C library, returns the stack that ends in the public function which led
// to it; otherwise returns `stack`.
uint32_t libc_frames_public_stack(struct libc_frames *frames,
				  struct stacks *stacks, uint32_t stack);

// If the stack of a traced call ends in a wrapper of _FORTIFY_SOURCE that was
// not inlined, returns the stack of its caller; otherwise returns `stack`.
uint32_t libc_frames_skip_wrapper(struct libc_frames *frames,
				  struct stacks *stacks, uint32_t stack);

// Skips the innermost frames of an inline chain if they come from the C
// library's internal headers, as the wrappers of _FORTIFY_SOURCE do.
const struct location *libc_frames_skip_inlined(const struct location *frame);

#endif
