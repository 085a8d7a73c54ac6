#include "collector/preload/support/own_memory.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "common/safe/macros.h"
#include "common/safe/raw_syscall.h"

bool memory_is_readable(uint64_t address)
{
	// rt_sigprocmask() reads the new mask before it checks the operation.
	// With an invalid operation it changes nothing, and fails with EFAULT
	// if the address is unreadable, or else with EINVAL. Sandboxes allow
	// this call.
	enum {
		NO_SUCH_REQUEST = -1
	};
	return address >= SMALLEST_PAGE &&
	       raw_syscall(SYS_rt_sigprocmask, NO_SUCH_REQUEST,
			   ALIGN_DOWN(address, 8), NULL, 8) == -EINVAL;
}

// For where process_vm_readv() is not allowed. It can fault only if another
// thread unmaps a page between the test and the copy.
static size_t probe_and_copy(uint64_t address, uint8_t *ret, size_t size)
{
	size_t done = 0;
	while (done < size && memory_is_readable(address + done)) {
		size_t in_page =
			SMALLEST_PAGE - (address + done) % SMALLEST_PAGE;
		size_t count = MIN(in_page, size - done);
		memcpy(ret + done, (const void *)(address + done), count);
		done += count;
	}
	return done;
}

size_t memory_read(uint64_t address, void *ret, size_t size)
{
	struct iovec to = { ret, size }, from = { (void *)address, size };
	// Name this thread and not the process: the pid stops working here once
	// the main thread has exited.
	long copied = raw_syscall(SYS_process_vm_readv, raw_syscall(SYS_gettid),
				  &to, 1, &from, 1, 0);
	if (copied >= 0)
		return copied;
	return copied == -EFAULT ? 0 : probe_and_copy(address, ret, size);
}
