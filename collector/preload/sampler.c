#include "collector/preload/sampler.h"

#include <sched.h>

#include "collector/preload/control.h"
#include "collector/preload/support/next.h"
#include "collector/preload/support/settings.h"
#include "collector/preload/thread.h"
#include "common/arch/host.h"

// A library is recorded the first time that the word filter asks whether a word
// points into it. With the filter off nobody asks, so ask here for every word.
static void find_objects(struct thread *thread, uint64_t signature_mask)
{
	const struct sample *sample = &thread->sample;
	for (size_t i = 0; i < sample->segment_count; i++) {
		const struct stack_segment *segment = &sample->segments[i];
		for (size_t at = 0; at < segment->word_count; at++)
			code_map_is_code(thread,
					 segment->words[at] & ~signature_mask);
	}
	for (unsigned i = 0; i <= HOST_PC; i++)
		code_map_is_code(thread,
				 sample->regs.values[i] & ~signature_mask);
}

static void write_sample(struct thread *thread)
{
	struct sample *sample = &thread->sample;
	if (code_map_refresh(thread, sample->regs.values[HOST_PC]))
		sample_encoder_forget_stacks(&thread->encoder);

	const struct word_filter filter = {
		.is_code = code_map_is_code,
		.context = thread,
		.signature_mask = arch_host_signature_mask(),
		.stack_low = thread->stack.low,
		.stack_high = thread->stack.top,
	};
	bool unfiltered = settings.descriptor.unfiltered;
	if (unfiltered)
		find_objects(thread, filter.signature_mask);
	stream_write_sample(&thread->samples, &thread->encoder, sample,
			    unfiltered ? NULL : &filter);
}

// Records the sample, measures what that cost, and lengthens the thread's
// periods if it cost too much.
static void take_sample(struct thread *thread, const ucontext_t *context,
			uint64_t now_ns)
{
	struct sample *sample = &thread->sample;
	sample->time_ns = now_ns;
	sample->tid = thread->tid;
	sample->cpu = sched_getcpu();
	capture(&thread->stack, context, sample);

	bool is_large = sample_stack_bytes(sample) >= LARGE_STACK_BYTES;
	uint64_t start_ns = is_large ? thread_cpu_ns(thread->tid) : 0;
	write_sample(thread);
	uint64_t large_ns =
		is_large ? thread_cpu_ns(thread->tid) - start_ns : 0;

	uint64_t least_ns = sample_cost_add(&thread->cost,
					    monotonic_ns() - now_ns, large_ns);
	cpu_clock_bound(&thread->clock, least_ns);
	thread->counters.least_interval_ns = least_ns;
}

// Follows pauses and the time window, and then takes the sample if it has a
// weight. The thread's totals are written now and then too, so that a process
// that is killed leaves recent ones.
static void poll_and_record(struct thread *thread, const ucontext_t *context)
{
	uint64_t now_ns = monotonic_ns();
	control_poll(thread, now_ns);
	if (!thread->sample.weight_count || control_is_paused() ||
	    recording_stopped(thread->samples.recording))
		return;
	if (now_ns >= thread->totals_due_ns) {
		thread->totals_due_ns = now_ns + PROGRESS_PERIOD_NS;
		thread_record_totals(thread, thread, 0);
	}
	take_sample(thread, context, now_ns);
}

// The body of the signal handler. Each source of samples adds its weight, if it
// is due one.
static void on_work_stack(struct thread *thread, const siginfo_t *info,
			  ucontext_t *context)
{
	counters_enter(&thread->counters, !control_is_paused());
	signals_follow_switch(thread, mask_of(&context->uc_sigmask));
	struct sample *sample = &thread->sample;
	sample->weight_count = 0;
	cpu_clock_weigh(&thread->clock, info, sample);
	counters_weigh(&thread->counters, info, sample);

	if (sample->weight_count || !cpu_clock_samples_soon(&thread->clock))
		poll_and_record(thread, context);
	counters_leave(&thread->counters);
}

// Calls function(thread, first, second) with `stack_top` as its stack.
void call_on_stack(struct thread *thread, const void *first, void *second,
		   void *function, void *stack_top);

// clang-format off
__asm__(".pushsection .text\n"
	".type call_on_stack, %function\n"
	".hidden call_on_stack\n"
	".globl call_on_stack\n"
	".p2align 4\n"
	"call_on_stack:\n"
	".cfi_startproc\n"
	HOST_CALL_ON_STACK
	".cfi_endproc\n"
	".size call_on_stack, . - call_on_stack\n"
	".popsection");
// clang-format on

void sampler_run(struct thread *thread, const siginfo_t *info,
		 ucontext_t *context)
{
	call_on_stack(thread, info, context, on_work_stack,
		      thread_work_stack(thread));
}

void sampler_call_on_work_stack(struct thread *thread,
				void (*function)(struct thread *, void *),
				void *context)
{
	call_on_stack(thread, context, NULL, function,
		      thread_work_stack(thread));
}
