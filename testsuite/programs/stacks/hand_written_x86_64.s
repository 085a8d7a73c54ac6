# The assembly of hand_written.c. Only wrong_cfi has unwind tables.
	.macro function name
	.p2align 4
	.globl \name
	.type \name, @function
\name:
	.endm
	.macro spin count
1:	imul %rax, %rax
	dec \count
	jnz 1b
	.endm

	.text
function sp_in_register
	push %rbx
	push %rbp
	mov %rsp, %rbx
	sub $512, %rsp
	and $-4096, %rsp
	mov %rdi, %rbp
	spin %rbp
	prefetch (%rsp) # Capstone 4 does not know this one.
	mov %rbx, %rsp
	pop %rbp
	pop %rbx
	ret

function sp_in_slot
	push %rbp
	mov %rsp, %rax
	sub $128, %rsp
	and $-64, %rsp
	mov %rax, 96(%rsp)
	mov %rdi, %rbp
	spin %rbp
	mov 96(%rsp), %rsp
	pop %rbp
	ret

# It relies on its helper to leave rcx alone, which the ABI does not promise.
function through_helper
	mov %rsp, %rcx
	and $-64, %rsp
	call helper
	mov %rcx, %rsp
	ret

function helper
	spin %rdi
	ret

# Nothing can tell where its caller's frame is.
function sp_disguised
	mov %rsp, %rcx
	not %rcx
	sub $64, %rsp
	and $-64, %rsp
	spin %rdi
	not %rcx
	mov %rcx, %rsp
	ret

function realigns_and_calls
	push %r12
	mov %rsp, %r12
	and $-256, %rsp
	call *%rdi
	mov %r12, %rsp
	pop %r12
	ret

function never_returns
	sub $40, %rsp
	call *%rdi
	ud2

# Its CFI takes a pointer to a function for the return address.
function wrong_cfi
	.cfi_startproc
	push %rdi
	call *%rdi
	pop %rdi
	ret
	.cfi_endproc

function start_fiber
	mov %rdi, %rsp
	xor %ebp, %ebp
	mov %rcx, %rbx
	push %rdx
	jmp *%rsi

function fiber_trampoline
	pop %rax
	call *%rbx
	ud2

# As in Boost.Context, the label lies inside a function.
function fiber_maker
	ret
	.globl fiber_label
	.type fiber_label, @object
fiber_label:
	call go_back
	hlt

	.section .note.GNU-stack, "", @progbits
