// common/arch/aarch64/host.h: running on AArch64. common/arch/host.h says what
// each definition means.
#ifndef ERPROF_AARCH64_HOST_H
#define ERPROF_AARCH64_HOST_H

#include <linux/audit.h>
#include <signal.h>
#include <stddef.h>
#include <sys/ucontext.h>

#include "common/arch/registers.h"

#define ARCH_HOST ARCH_AARCH64
#define HOST_AUDIT_ARCH AUDIT_ARCH_AARCH64
#define HOST_FIRST_GLIBC "GLIBC_2.17"
#define HOST_STACK_SCAN_HEADER "common/arch/aarch64/stack_scan.h"

#define HOST_FP AARCH64_FP
#define HOST_SP AARCH64_SP
#define HOST_PC AARCH64_PC
#define HOST_RED_ZONE 0

// Strips the signature from a user address that has every bit set, and sees
// which bits that cleared.
static inline uint64_t arch_host_signature_mask(void)
{
	const uint64_t all_user_bits = ~(1ULL << 55);
	register uint64_t stripped __asm__("x30") = all_user_bits;
	__asm__("hint #7" : "+r"(stripped)); // XPACLRI; a no-op on older cores.
	return all_user_bits & ~stripped;
}

// Clobbering x30 makes the calling function save its return address on the
// stack, where a stack walk can find it.
__attribute__((always_inline)) static inline void
host_read_frame(uint64_t *pc_ret, uint64_t *sp_ret, uint64_t *fp_ret)
{
	uint64_t pc, sp, fp;
	__asm__ volatile("mov %2, x29; mov %1, sp; adr %0, . + 4"
			 : "=r"(pc), "=r"(sp), "=r"(fp)
			 :
			 : "x30");
	*pc_ret = pc;
	*sp_ret = sp;
	*fp_ret = fp;
}

#define HOST_CALL_ON_STACK           \
	"stp x29, x30, [sp, -16]!\n" \
	"mov x29, sp\n"              \
	".cfi_def_cfa x29, 16\n"     \
	".cfi_offset x29, -16\n"     \
	".cfi_offset x30, -8\n"      \
	"mov sp, x4\n"               \
	"blr x3\n"                   \
	"mov sp, x29\n"              \
	"ldp x29, x30, [sp], 16\n"   \
	"ret\n"

static inline void host_context_registers(const ucontext_t *context,
					  struct registers *ret)
{
	for (unsigned i = 0; i <= AARCH64_LR; i++)
		registers_set(ret, i, context->uc_mcontext.regs[i]);
	registers_set(ret, AARCH64_SP, context->uc_mcontext.sp);
	registers_set(ret, AARCH64_PC, context->uc_mcontext.pc);
}

static inline uint64_t host_context_sp(const ucontext_t *context)
{
	return context->uc_mcontext.sp;
}

// The kernel's signal frame is a siginfo_t followed by a ucontext_t.
#define IN_SIGNAL_FRAME(member) \
	(sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.member))
#define HOST_SIGNAL_FRAME_PC IN_SIGNAL_FRAME(pc)
#define HOST_SIGNAL_FRAME_SP IN_SIGNAL_FRAME(sp)
#define HOST_SIGNAL_FRAME_FP IN_SIGNAL_FRAME(regs[AARCH64_FP])
#define HOST_SIGNAL_FRAME_LINK IN_SIGNAL_FRAME(regs[AARCH64_LR])
#define HOST_SIGRETURN_CODE 0xd4000001d2801168 // mov x8, #139; svc #0

static inline long raw_syscall6(long number, long a, long b, long c, long d,
				long e, long f)
{
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d;
	register long x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;
	__asm__ volatile("svc #0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
}

#define HOST_USER_READ_CONFIG1 2 // The "rdpmc" bit of an Arm PMU's format.
#define HOST_KERNEL_CONFIG_BITS 0ULL

// Counters 0 to 30 count events, and the last one counts cycles.
#define AARCH64_CYCLE_COUNTER 31

static inline bool host_counter_is_readable(uint32_t number)
{
	return number <= AARCH64_CYCLE_COUNTER;
}

// The register's name is part of the instruction, so each counter needs a case.
// clang-format off
#define READ_COUNTER(n) \
	case n: \
		__asm__ volatile("mrs %0, pmevcntr" #n "_el0" : "=r"(value)); \
		break;
#define READ_FIVE(a, b, c, d, e) \
	READ_COUNTER(a) READ_COUNTER(b) READ_COUNTER(c) READ_COUNTER(d) \
	READ_COUNTER(e)

static inline uint64_t host_read_counter(uint32_t number)
{
	uint64_t value = 0;
	__asm__ volatile("isb" ::: "memory");
	switch (number) {
	READ_FIVE(0, 1, 2, 3, 4) READ_FIVE(5, 6, 7, 8, 9)
	READ_FIVE(10, 11, 12, 13, 14) READ_FIVE(15, 16, 17, 18, 19)
	READ_FIVE(20, 21, 22, 23, 24) READ_FIVE(25, 26, 27, 28, 29)
	READ_COUNTER(30)
	case AARCH64_CYCLE_COUNTER:
		__asm__ volatile("mrs %0, pmccntr_el0" : "=r"(value));
	}
	return value;
}
// clang-format on

#undef READ_FIVE
#undef READ_COUNTER

#endif
