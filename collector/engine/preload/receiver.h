// collector/engine/preload/receiver.h: the side of `collect` in the handover
// that common/safe/recording/handover.h describes.
#ifndef ERPROF_RECEIVER_H
#define ERPROF_RECEIVER_H

#include "collector/engine/binary_keeper.h"
#include "common/base/error.h"

struct receiver;

struct error *receiver_create(const char *experiment_path,
			      struct binary_keeper keeper,
			      struct receiver **ret);

// Removes the socket and the table from the experiment. Accepts NULL.
void receiver_destroy(struct receiver *receiver);

// This is readable when receiver_work() has something to do.
int receiver_poll_fd(const struct receiver *receiver);

// Gives the keeper every binary that has been sent so far.
void receiver_work(struct receiver *receiver);

#endif
