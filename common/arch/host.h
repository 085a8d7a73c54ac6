// common/arch/host.h: the architecture that this build runs on.
//
// This is the only file of the product that tests for an architecture. Each one
// has a folder here, named as `configure` names the CPU, and the host.h in that
// folder defines all of the following. The functions are inline and
// async-signal-safe.
//
// Identity
//   ARCH_HOST                   Its `enum arch`.
//   HOST_AUDIT_ARCH             Its number in a seccomp filter.
//   HOST_FIRST_GLIBC            The oldest symbol version in its glibc.
//   HOST_NEW_CONDITION_GLIBC    Only where glibc has two versions of
//                               pthread_cond_wait(): the newer version.
//   HOST_NEW_SPAWN_GLIBC        The same for posix_spawn().
// Registers and stacks
//   HOST_FP, HOST_SP, HOST_PC   DWARF register numbers. The frame pointer must
//                               point at the caller's, followed by the return
//                               address.
//   HOST_RED_ZONE               The bytes below SP that a function may use.
//   arch_host_signature_mask()  The bits that pointer authentication adds to a
//                               return address, or 0.
//   host_read_frame()           The calling function's PC, SP and FP.
//   HOST_CALL_ON_STACK          Assembly for the body of a function that takes
//                               (a, b, c, function, stack_top), and calls
//                               function(a, b, c) on that stack.
// Signals
//   host_context_registers()    All general registers of a ucontext_t.
//   host_context_sp()           Its stack pointer alone.
//   HOST_SIGNAL_FRAME_PC, _SP, _FP, _LINK
//                               Where the interrupted registers are, as offsets
//                               from SP once a handler has returned. _LINK is 0
//                               if there is no link register.
//   HOST_SIGRETURN_CODE         The first eight bytes of the code to which
//                               handlers return, or 0 if its CFI identifies it.
// System calls and counters
//   raw_syscall6()              A system call; a failure is a negative errno.
//   HOST_USER_READ_CONFIG1      The bits of perf_event_attr.config1 that ask to
//                               read a counter from user mode.
//   HOST_KERNEL_CONFIG_BITS     The bits of a raw event's config that libpfm4
//                               sets, but that are the kernel's to set.
//   host_counter_is_readable()  Whether a PMU register holds a plain count.
//   host_read_counter()         Reads it, once earlier instructions are done.
// Vector code
//   HOST_STACK_SCAN_HEADER      The header with its stack scanners, which
//                               common/safe/recording/stack_scan.c includes.
//
// Facts about the architecture of a recording, which may be another than the
// host's, are in common/arch/arch.h.
#ifndef ERPROF_ARCH_HOST_H
#define ERPROF_ARCH_HOST_H

#if defined(__x86_64__)
#include "common/arch/x86_64/host.h"
#elif defined(__aarch64__)
#include "common/arch/aarch64/host.h"
#else
#error "erprof has no port to this architecture; see common/arch/host.h"
#endif

#endif
