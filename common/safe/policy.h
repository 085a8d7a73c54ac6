// common/safe/policy.h: when recording is on, and which programs are followed.
//
// These are the rules of -t, -y and -F. Every engine asks them here, whether it
// runs in `collect` or in the profiled program, so that all of them agree. The
// caller reads the clock: times are those of CLOCK_MONOTONIC.
#ifndef ERPROF_POLICY_H
#define ERPROF_POLICY_H

#include <regex.h>

#include "common/safe/descriptor/descriptor.h"

#define TIME_NEVER UINT64_MAX

// Recording is on inside the time window, unless it is paused or stopped.
// Threads may share a policy. Its functions are async-signal-safe.
struct policy {
	uint64_t window_start_ns; // The first instant inside the window.
	uint64_t window_end_ns; // The first one after it, or TIME_NEVER.
	bool is_paused;
	bool is_stopped;
};

// Whether -t was given. If not, policy_init() ignores the time of the start.
bool policy_has_window(const struct descriptor *descriptor);

// Whether recording is on when the experiment starts. An engine needs this
// before then, to have the kernel enable its events at the program's exec.
bool policy_starts_on(const struct descriptor *descriptor);

// The window is measured from `start_ns`, the start of the experiment.
void policy_init(struct policy *policy, const struct descriptor *descriptor,
		 uint64_t start_ns);

void policy_set_paused(struct policy *policy, bool is_paused);
void policy_toggle_pause(struct policy *policy);
void policy_stop(struct policy *policy); // Nothing resumes after this.

bool policy_is_on(const struct policy *policy, uint64_t now_ns);

// Whether it is paused or stopped, whatever the time.
bool policy_is_held(const struct policy *policy);

// Like policy_is_on(), but for a pause. This is for an engine that cannot see
// pauses.
bool policy_is_in_window(const struct policy *policy, uint64_t now_ns);

// Whether recording can never be on again.
bool policy_is_over(const struct policy *policy, uint64_t now_ns);

// When the window next opens or closes, after `now_ns`; or TIME_NEVER. Until
// then the answers above change only by a pause, a resume or a stop.
uint64_t policy_next_change_ns(const struct policy *policy, uint64_t now_ns);

// Which descendants are recorded. The first process is, whatever this says.
struct follow_rule {
	enum follow_mode mode;
	regex_t pattern; // Only with FOLLOW_MATCHING.
};

// `pattern` is anchored. With FOLLOW_MATCHING, a NULL pattern matches every
// program and an invalid one matches none. In that mode these three functions
// allocate, so they are not async-signal-safe.
void follow_rule_init(struct follow_rule *rule, enum follow_mode mode,
		      const char *pattern);
void follow_rule_deinit(struct follow_rule *rule);

// The pattern is matched against the last component of the executable's path.
bool follow_rule_allows(const struct follow_rule *rule, const char *path);

#endif
