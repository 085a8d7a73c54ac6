/*
 * collectorAPI.h: lets a program say what to profile. Link with -lerprof.
 *
 * The calls do nothing unless the program runs under `collect`. They act on the
 * whole process, and may be made from any thread.
 */
#ifndef ERPROF_COLLECTOR_API_H
#define ERPROF_COLLECTOR_API_H

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* What happens between these two is in no report and no total. */
void collector_pause(void);
void collector_resume(void);

/* Records the resources used so far, and starts a new interval, which
 * `analyze -sample_select` can pick. `label` may be NULL. */
void collector_sample(const char *label);

/* Ends the recording for good; the program goes on. */
void collector_terminate_expt(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
