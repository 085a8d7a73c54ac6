// collector/api/collector_request.h: from collectorAPI.h to the preload
// library.
//
// Programs carry these numbers in them, so they never change.
#ifndef ERPROF_COLLECTOR_REQUEST_H
#define ERPROF_COLLECTOR_REQUEST_H

enum collector_request {
	REQUEST_PAUSE,
	REQUEST_RESUME,
	REQUEST_SAMPLE,
	REQUEST_TERMINATE,
};

// Defined by the preload library alone.
__attribute__((weak, visibility("default"))) void
erprof_collector_request(enum collector_request request, const char *label);

#endif
