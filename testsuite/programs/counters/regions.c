// usage: regions EVENTS JOB [SIZE]...
// Does a job of each size as one run of liberprof, and prints a JSON object.
#include "burn.h"

#include <erprof.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

static struct erprof_counters *counters;
static long allocation_count;

void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
	allocation_count++;
	return __libc_malloc(size);
}

static void run_instructions(long count)
{
	erprof_counters_start(counters);
	RUN_INSTRUCTIONS(count);
	erprof_counters_stop(counters);
}

static void touch_pages(long count)
{
	long page_size = getpagesize();
	volatile char *pages =
		mmap(NULL, count * page_size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise((void *)pages, count * page_size, MADV_NOHUGEPAGE);
	long allocations_before = allocation_count;
	errno = EDOM;
	erprof_counters_start(counters);
	for (long i = 0; i < count; i++)
		pages[i * page_size] = 1;
	erprof_counters_stop(counters);
	CHECK(errno == EDOM && allocation_count == allocations_before);
}

static void print_number(const char *key, double value)
{
	if (isnan(value))
		printf("\"%s\":null,", key);
	else
		printf("\"%s\":%.17g,", key, value);
}

static void print_results(void)
{
	static const char *const keys[] = { "last", "total", "mean",
					    "best", "worst", "overhead" };
	printf("{\"elapsed\":{");
	for (int i = ERPROF_LAST; i <= ERPROF_OVERHEAD; i++)
		print_number(keys[i], erprof_counters_seconds(counters, i));
	printf("\"runs\":%d},\"events\":[",
	       (int)erprof_counters_runs(counters));
	for (size_t event = 0; event < erprof_counters_size(counters);
	     event++) {
		printf("%s{", event ? "," : "");
		for (int i = ERPROF_LAST; i <= ERPROF_OVERHEAD; i++)
			print_number(keys[i],
				     erprof_counters_value(counters, event, i));
		print_number("coverage",
			     erprof_counters_coverage(counters, event));
		printf("\"works\":%d,\"name\":\"%s\"}",
		       erprof_counters_works(counters, event),
		       erprof_counters_name(counters, event));
	}
	puts("]}");
}

static void *touch_pages_of_thread(void *count)
{
	touch_pages((long)count);
	return NULL;
}

static void do_job(const char *job, long size)
{
	if (strcmp(job, "instructions") == 0) {
		run_instructions(size);
	} else if (strcmp(job, "pages") == 0) {
		touch_pages(size);
	} else if (strcmp(job, "other-thread") == 0) {
		pthread_t thread;
		pthread_create(&thread, NULL, touch_pages_of_thread,
			       (void *)size);
		pthread_join(thread, NULL);
	} else if (fork() == 0) {
		touch_pages(size);
	} else {
		int status;
		CHECK(wait(&status) > 0 && status == 0);
		exit(0);
	}
}

int main(int argc, char **argv)
{
	CHECK(argc >= 3);
	counters = erprof_counters_open(
		strcmp(argv[1], "default") == 0 ? NULL : argv[1]);
	for (int i = 3; i < argc; i++)
		do_job(argv[2], atol(argv[i]));
	print_results();
	int failed = erprof_counters_print(counters, stderr) != 0;
	erprof_counters_close(counters);
	return failed;
}
