// common/arch/x86_64/host.h: running on x86-64. common/arch/host.h says what
// each definition means.
#ifndef ERPROF_X86_64_HOST_H
#define ERPROF_X86_64_HOST_H

#include <linux/audit.h>
#include <stddef.h>
#include <sys/ucontext.h>

#include "common/arch/registers.h"

#define ARCH_HOST ARCH_X86_64
#define HOST_AUDIT_ARCH AUDIT_ARCH_X86_64
#define HOST_FIRST_GLIBC "GLIBC_2.2.5"
#define HOST_NEW_CONDITION_GLIBC "GLIBC_2.3.2"
#define HOST_NEW_SPAWN_GLIBC "GLIBC_2.15"
#define HOST_STACK_SCAN_HEADER "common/arch/x86_64/stack_scan.h"

#define HOST_FP X86_64_FP
#define HOST_SP X86_64_SP
#define HOST_PC X86_64_PC
#define HOST_RED_ZONE 128

static inline uint64_t arch_host_signature_mask(void)
{
	return 0;
}

__attribute__((always_inline)) static inline void
host_read_frame(uint64_t *pc_ret, uint64_t *sp_ret, uint64_t *fp_ret)
{
	uint64_t pc, sp, fp;
	__asm__ volatile("mov %%rbp, %2; mov %%rsp, %1; lea 0(%%rip), %0"
			 : "=a"(pc), "=c"(sp), "=d"(fp));
	*pc_ret = pc;
	*sp_ret = sp;
	*fp_ret = fp;
}

#define HOST_CALL_ON_STACK             \
	"push %rbp\n"                  \
	".cfi_def_cfa_offset 16\n"     \
	".cfi_offset %rbp, -16\n"      \
	"mov %rsp, %rbp\n"             \
	".cfi_def_cfa_register %rbp\n" \
	"mov %r8, %rsp\n"              \
	"call *%rcx\n"                 \
	"leave\n"                      \
	".cfi_def_cfa %rsp, 8\n"       \
	"ret\n"

static inline void host_context_registers(const ucontext_t *context,
					  struct registers *ret)
{
	static const uint8_t by_dwarf_number[] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
		REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
		REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};
	for (unsigned i = 0; i <= X86_64_PC; i++)
		registers_set(ret, i,
			      context->uc_mcontext.gregs[by_dwarf_number[i]]);
}

static inline uint64_t host_context_sp(const ucontext_t *context)
{
	return context->uc_mcontext.gregs[REG_RSP];
}

#define HOST_SIGNAL_FRAME_PC offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP])
#define HOST_SIGNAL_FRAME_SP offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP])
#define HOST_SIGNAL_FRAME_FP offsetof(ucontext_t, uc_mcontext.gregs[REG_RBP])
#define HOST_SIGNAL_FRAME_LINK 0
#define HOST_SIGRETURN_CODE 0

static inline long raw_syscall6(long number, long a, long b, long c, long d,
				long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

// The kernel allows RDPMC to whoever maps the event, without being asked.
#define HOST_USER_READ_CONFIG1 0
// The user, kernel, interrupt and enable bits of the event select register.
#define HOST_KERNEL_CONFIG_BITS 0x530000ULL

static inline bool host_counter_is_readable(uint32_t number)
{
	// Intel's top-down metrics register holds fractions, not a count.
	const uint32_t metrics_register = 1 << 29;
	return !(number & metrics_register);
}

static inline uint64_t host_read_counter(uint32_t number)
{
	// Without the fence, RDPMC could run before the work that it measures.
	__builtin_ia32_lfence();
	return __builtin_ia32_rdpmc((int)number);
}

#endif
