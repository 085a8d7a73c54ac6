#include "common/safe/policy.h"

#include <string.h>

#include "common/safe/macros.h"
#include "common/safe/pattern.h"

bool policy_has_window(const struct descriptor *descriptor)
{
	return descriptor->window_start_ms || descriptor->window_end_ms;
}

bool policy_starts_on(const struct descriptor *descriptor)
{
	struct policy policy;
	policy_init(&policy, descriptor, 0);
	return policy_is_on(&policy, 0);
}

// A descriptor that was written by hand can name a time too late to represent.
static uint64_t time_after(uint64_t start_ns, uint64_t ms)
{
	return ms > (TIME_NEVER - start_ns) / NS_PER_MS
		       ? TIME_NEVER
		       : start_ns + ms * NS_PER_MS;
}

void policy_init(struct policy *policy, const struct descriptor *descriptor,
		 uint64_t start_ns)
{
	uint64_t start_ms = descriptor->window_start_ms;
	uint64_t end_ms = descriptor->window_end_ms;
	*policy = (struct policy){
		.window_start_ns =
			start_ms ? time_after(start_ns, start_ms) : 0,
		.window_end_ns =
			end_ms ? time_after(start_ns, end_ms) : TIME_NEVER,
		.is_paused = descriptor->start_paused,
	};
}

void policy_set_paused(struct policy *policy, bool is_paused)
{
	__atomic_store_n(&policy->is_paused, is_paused, __ATOMIC_RELAXED);
}

static bool is_paused(const struct policy *policy)
{
	return __atomic_load_n(&policy->is_paused, __ATOMIC_RELAXED);
}

void policy_toggle_pause(struct policy *policy)
{
	policy_set_paused(policy, !is_paused(policy));
}

void policy_stop(struct policy *policy)
{
	__atomic_store_n(&policy->is_stopped, true, __ATOMIC_RELAXED);
}

bool policy_is_held(const struct policy *policy)
{
	return is_paused(policy) ||
	       __atomic_load_n(&policy->is_stopped, __ATOMIC_RELAXED);
}

bool policy_is_over(const struct policy *policy, uint64_t now_ns)
{
	return __atomic_load_n(&policy->is_stopped, __ATOMIC_RELAXED) ||
	       now_ns >= policy->window_end_ns;
}

bool policy_is_in_window(const struct policy *policy, uint64_t now_ns)
{
	return now_ns >= policy->window_start_ns &&
	       !policy_is_over(policy, now_ns);
}

bool policy_is_on(const struct policy *policy, uint64_t now_ns)
{
	return !is_paused(policy) && policy_is_in_window(policy, now_ns);
}

uint64_t policy_next_change_ns(const struct policy *policy, uint64_t now_ns)
{
	if (policy_is_over(policy, now_ns))
		return TIME_NEVER;
	return now_ns < policy->window_start_ns
		       ? MIN(policy->window_start_ns, policy->window_end_ns)
		       : policy->window_end_ns;
}

void follow_rule_init(struct follow_rule *rule, enum follow_mode mode,
		      const char *pattern)
{
	rule->mode = mode;
	if (mode != FOLLOW_MATCHING)
		return;
	if (!pattern)
		rule->mode = FOLLOW_ON;
	else if (!pattern_compile(pattern, REG_NOSUB, &rule->pattern, NULL))
		rule->mode = FOLLOW_OFF;
}

void follow_rule_deinit(struct follow_rule *rule)
{
	if (rule->mode == FOLLOW_MATCHING)
		regfree(&rule->pattern);
}

bool follow_rule_allows(const struct follow_rule *rule, const char *path)
{
	if (rule->mode != FOLLOW_MATCHING)
		return rule->mode == FOLLOW_ON;
	return regexec(&rule->pattern, basename(path), 0, NULL, 0) == 0;
}
