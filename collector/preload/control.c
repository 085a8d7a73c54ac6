#include "collector/preload/control.h"

#include <string.h>
#include <sys/resource.h>

#include "collector/api/collector_request.h"
#include "collector/preload/process.h"
#include "collector/preload/support/next.h"
#include "collector/preload/support/settings.h"
#include "collector/preload/thread.h"
#include "common/safe/number.h"
#include "common/safe/policy.h"
#include "common/safe/raw_syscall.h"
#include "common/safe/recording/manifest.h"
#include "common/safe/safe_io.h"

// The pause signal (collect -y) toggles recording in every process of the
// experiment. They share one word for that: its low bits count the toggles, and
// the rest hold the time of the last one, in milliseconds.
enum {
	TOGGLE_COUNT_BITS = 20,
	// When several processes get the signal within this time, it was sent
	// to all of them at once, and counts as one toggle.
	SAME_TOGGLE_MS = 1000,
};

static struct {
	// Points at the word that the processes share, or at `own_toggles` if
	// there is none.
	uint64_t *toggles;
	uint64_t own_toggles;
	unsigned toggles_obeyed, toggles_received;
	struct policy policy;
	// Whether recording is paused. A usage record marks every change of
	// this.
	enum pause_cause paused;
	uint64_t progress_due_ns, periodic_due_ns;
	uint64_t mark_count;
	struct usage_record start;
} control;

static struct usage_record usage_now(enum usage_reason reason)
{
	struct rusage usage = { 0 };
	// Reading the exact clock makes the kernel bring this thread's time up
	// to date. Without that, getrusage() would miss the time since the last
	// tick.
	raw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	bool is_read = raw_syscall(SYS_getrusage, RUSAGE_SELF, &usage) == 0;
	return (struct usage_record){
		.time_ns = monotonic_ns(),
		.reason = reason,
		.paused = __atomic_load_n(&control.paused, __ATOMIC_RELAXED),
		.user_ns = timeval_to_ns(usage.ru_utime),
		.system_ns = timeval_to_ns(usage.ru_stime),
		.max_rss_kb = usage.ru_maxrss,
		.minor_faults = usage.ru_minflt,
		.major_faults = usage.ru_majflt,
		.voluntary_switches = usage.ru_nvcsw,
		.involuntary_switches = usage.ru_nivcsw,
		.input_blocks = usage.ru_inblock,
		.output_blocks = usage.ru_oublock,
		.time_source =
			is_read ? TIME_SOURCE_GETRUSAGE : TIME_SOURCE_ESTIMATE,
	};
}

void control_record_start(struct thread *thread)
{
	process_write(thread, &(struct meta_record){ RECORD_USAGE,
						     .usage = control.start });
}

void control_record_usage(struct thread *thread, enum usage_reason reason,
			  const char *label)
{
	struct meta_record record = { RECORD_USAGE,
				      .usage = usage_now(reason) };
	record.usage.label = label;
	if (reason != USAGE_PROGRESS)
		__atomic_add_fetch(&control.mark_count, 1, __ATOMIC_RELAXED);
	process_write(thread, &record);
}

uint64_t control_mark_count(void)
{
	return __atomic_load_n(&control.mark_count, __ATOMIC_RELAXED);
}

bool control_is_paused(void)
{
	return __atomic_load_n(&control.paused, __ATOMIC_RELAXED) != PAUSE_NONE;
}

static unsigned toggle_count(uint64_t toggles)
{
	return toggles % (1U << TOGGLE_COUNT_BITS);
}

// Applies the toggles that this process has not applied yet. An even number of
// them changes nothing.
static void obey_toggles(void)
{
	unsigned count = toggle_count(
		__atomic_load_n(control.toggles, __ATOMIC_RELAXED));
	unsigned obeyed =
		__atomic_load_n(&control.toggles_obeyed, __ATOMIC_RELAXED);
	if (count != obeyed &&
	    __atomic_compare_exchange_n(&control.toggles_obeyed, &obeyed, count,
					false, __ATOMIC_RELAXED,
					__ATOMIC_RELAXED) &&
	    (count - obeyed) % 2)
		policy_toggle_pause(&control.policy);
}

// Counts a pause signal that this process has received. If another process has
// just counted a toggle for which we have had no signal, ours is part of the
// same one, as from pkill or a signal to the process group.
static void toggle(void)
{
	uint64_t now_ms = monotonic_ns() / NS_PER_MS;
	uint64_t seen = __atomic_load_n(control.toggles, __ATOMIC_RELAXED);
	do {
		if (control.toggles_received < toggle_count(seen) &&
		    now_ms < (seen >> TOGGLE_COUNT_BITS) + SAME_TOGGLE_MS) {
			control.toggles_received++;
			return;
		}
	} while (!__atomic_compare_exchange_n(
		control.toggles, &seen,
		now_ms << TOGGLE_COUNT_BITS | toggle_count(seen + 1), false,
		__ATOMIC_RELAXED, __ATOMIC_RELAXED));
	control.toggles_received = toggle_count(seen + 1);
}

static enum pause_cause find_pause_cause(uint64_t now_ns)
{
	obey_toggles();
	if (policy_is_held(&control.policy))
		return PAUSE_OTHER;
	return policy_is_in_window(&control.policy, now_ns) ? PAUSE_NONE
							    : PAUSE_WINDOW_ONLY;
}

// If `*due_ns` has passed, moves it to the next period and returns true. When
// several threads race, only one gets true.
static bool claim_if_due(uint64_t *due_ns, uint64_t now_ns, uint64_t period_ns)
{
	uint64_t due = __atomic_load_n(due_ns, __ATOMIC_RELAXED);
	if (!period_ns || now_ns < due)
		return false;
	uint64_t next = now_ns + period_ns - (now_ns - due) % period_ns;
	return __atomic_compare_exchange_n(due_ns, &due, next, false,
					   __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

void control_poll(struct thread *thread, uint64_t now_ns)
{
	enum pause_cause paused = find_pause_cause(now_ns);
	enum pause_cause before =
		__atomic_load_n(&control.paused, __ATOMIC_RELAXED);
	if (paused != before)
		before = __atomic_exchange_n(&control.paused, paused,
					     __ATOMIC_RELAXED);
	// A mere change of cause does not end an interval.
	if (paused != before)
		control_record_usage(
			thread,
			paused && before ? USAGE_PROGRESS : USAGE_SWITCH, NULL);
	if (paused)
		return;
	if (claim_if_due(&control.periodic_due_ns, now_ns,
			 settings.descriptor.usage_period_s * NS_PER_S))
		control_record_usage(thread, USAGE_PERIODIC, NULL);
	if (claim_if_due(&control.progress_due_ns, now_ns, PROGRESS_PERIOD_NS))
		control_record_usage(thread, USAGE_PROGRESS, NULL);
}

void control_begin_image(uint64_t now_ns)
{
	control.paused = find_pause_cause(now_ns);
	control.progress_due_ns = now_ns + PROGRESS_PERIOD_NS;
	control.periodic_due_ns =
		now_ns + settings.descriptor.usage_period_s * NS_PER_S;
	control.start = usage_now(USAGE_START);
}

// Carries out a call of collectorAPI.h, or a pause signal if `request` is NULL.
static void serve(const enum collector_request *request, const char *label)
{
	if (!process_is_ours())
		return;
	AUTO(signals_restore) uint64_t mask = signals_block_all();
	struct thread *thread = thread_current_or_adopt(&mask);
	if (!thread || control.policy.is_stopped)
		return;

	counters_enter(&thread->counters, !control_is_paused());
	obey_toggles();
	if (!request)
		toggle();
	else if (*request == REQUEST_SAMPLE)
		control_record_usage(thread, USAGE_MANUAL, label);
	else if (*request == REQUEST_TERMINATE)
		policy_stop(&control.policy);
	else
		policy_set_paused(&control.policy, *request == REQUEST_PAUSE);
	control_poll(thread, monotonic_ns());
	counters_leave(&thread->counters);
}

EXPORT void erprof_collector_request(enum collector_request request,
				     const char *label)
{
	serve(&request, label);
	if (request == REQUEST_TERMINATE && process_is_ours())
		process_withdraw();
}

static void on_control_signal(int number)
{
	if (number == settings.descriptor.sample_signal)
		erprof_collector_request(REQUEST_SAMPLE, NULL);
	else
		serve(NULL, NULL);
}

static void listen_for(int number)
{
	struct sigaction action = { .sa_handler = on_control_signal,
				    .sa_flags = SA_RESTART | SA_ONSTACK };
	sigfillset(&action.sa_mask);
	if (number)
		libc_sigaction(number, &action, NULL);
}

// The time window counts from the start of the experiment, not of this process,
// so read that time from the manifest.
static uint64_t experiment_start_ns(void)
{
	uint64_t start_ns = monotonic_ns();
	char path[PATH_MAX];
	struct stat st;
	if (!path_join(settings.experiment, MANIFEST_NAME, path) ||
	    raw_stat(path, &st) < 0)
		return start_ns;

	char *text = raw_allocate(st.st_size + 1), *rest = text;
	int fd = raw_open(path, O_RDONLY, 0);
	if (text && raw_syscall(SYS_read, fd, text, st.st_size) > 0) {
		const char *key, *value;
		while (manifest_next(&rest, &key, &value)) {
			if (strcmp(key, MANIFEST_START_NS) == 0)
				number_parse(value, &start_ns);
		}
	}
	raw_close(fd);
	raw_unmap(text, st.st_size + 1);
	return start_ns;
}

void control_init(void)
{
	const struct descriptor *asked = &settings.descriptor;
	policy_init(&control.policy, asked,
		    policy_has_window(asked) ? experiment_start_ns() : 0);
	control.toggles = &control.own_toggles;
	if (asked->pause_signal)
		recording_map_shared_word(settings.experiment, TOGGLES_NAME,
					  &control.toggles);
	control.toggles_received = toggle_count(*control.toggles);
	listen_for(asked->pause_signal);
	listen_for(asked->sample_signal);
}
