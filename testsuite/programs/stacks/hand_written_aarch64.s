// The assembly of hand_written.c. Only wrong_cfi has unwind tables.
	.macro function name
	.p2align 4
	.globl \name
	.type \name, %function
\name:
	.endm
	.macro spin count
1:	subs \count, \count, 1
	b.ne 1b
	.endm

	.text
function sp_in_register
	stp x29, x30, [sp, -32]!
	str x19, [sp, 16]
	mov x19, sp
	sub x9, sp, 512
	and sp, x9, -4096
	mov x29, x0
	mov x30, 0
	spin x29
	mov sp, x19
	ldr x19, [sp, 16]
	ldp x29, x30, [sp], 32
	ret

function sp_in_slot
	stp x29, x30, [sp, -16]!
	mov x10, sp
	sub x9, sp, 128
	and sp, x9, -64
	str x10, [sp, 96]
	mov x29, x0
	mov x10, 0
	spin x29
	ldr x10, [sp, 96]
	mov sp, x10
	ldp x29, x30, [sp], 16
	ret

// It relies on its helper to leave x10 and x11 alone, which the ABI does not
// promise.
function through_helper
	mov x10, sp
	mov x11, x30
	and sp, x10, -64
	bl helper
	mov sp, x10
	ret x11

function helper
	spin x0
	ret

// Nothing can tell where its caller's frame is.
function sp_disguised
	mov x9, sp
	mvn x10, x9
	and sp, x9, -64
	spin x0
	mvn x9, x10
	mov sp, x9
	ret

function realigns_and_calls
	stp x19, x30, [sp, -16]!
	mov x19, sp
	and sp, x19, -256
	blr x0
	mov sp, x19
	ldp x19, x30, [sp], 16
	ret

function never_returns
	str x30, [sp, -48]!
	blr x0
	brk 0

// Its CFI takes a pointer to a function for the return address.
function wrong_cfi
	.cfi_startproc
	stp x0, x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset 30, -16
	blr x0
	ldp x0, x30, [sp], 16
	ret
	.cfi_endproc

function start_fiber
	mov sp, x0
	mov x29, 0
	mov x19, x3
	mov x30, x2
	br x1

function fiber_trampoline
	blr x19
	brk 0

// As in Boost.Context, the label lies inside a function.
function fiber_maker
	ret
	.globl fiber_label
	.type fiber_label, %object
fiber_label:
	bl go_back
	brk 0

	.section .note.GNU-stack, "", %progbits
