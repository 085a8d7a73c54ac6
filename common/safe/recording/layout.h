// common/safe/recording/layout.h: the files of an experiment, and their
// framing.
//
// doc/reference/experiment-format.md is the full description. Everything stored
// is little-endian. Times are CLOCK_MONOTONIC nanoseconds.
#ifndef ERPROF_LAYOUT_H
#define ERPROF_LAYOUT_H

#include <stdint.h>

// A reader refuses a newer major version, and skips what a newer minor one
// adds.
enum {
	FORMAT_MAJOR = 1,
	FORMAT_MINOR = 2
};

#define ENV_DESCRIPTOR "SP_COLLECTOR_PARAMS"
#define ENV_EXPERIMENT "SP_COLLECTOR_EXPNAME"
#define ENV_FOLLOW_PATTERN "SP_COLLECTOR_FOLLOW_SPEC"

// What the names of our preload libraries start with.
#define COLLECTOR_PREFIX "liberprof-"

// The first line of a file that lists experiments.
#define GROUP_HEADING "#analyzer experiment group"

#define MANIFEST_NAME "manifest"
// Holds binaries under their build-id in hex, or else "SIZE-MTIME_NS-BASENAME";
// and JIT symbols as "perf-PID.map".
#define ARCHIVE_NAME "archive"
// A recording, "PID.N.rec", holds one executed program and the processes that
// it forked, or all that the ring engine saw.
#define RECORDING_SUFFIX ".rec"
// Under a size limit, where the writers add up what they have claimed.
#define CLAIMED_NAME "claimed"
// Two more files that only writers use. One counts the signals of -y so far.
// The other says whether a seccomp filter kills a process that opens a perf
// event.
#define TOGGLES_NAME "toggles"
#define SECCOMP_NAME "seccomp"

#define RECORDING_MAGIC 0x4352666f72707265 // "erprofRC"
#define CHUNK_MAGIC 0x6b6e6863 // "chnk"

// Why a recording ended before its processes did.
enum stop_reason {
	STOP_NONE,
	STOP_DISK_FULL,
	STOP_FILE_SIZE_LIMIT, // RLIMIT_FSIZE.
	STOP_SIZE_LIMIT, // collect -L.
	STOP_IO_ERROR,
	STOP_NO_MEMORY,
};

// Starts a recording. Writers share it, and update it atomically.
struct recording_header {
	uint64_t magic;
	uint16_t major, minor;
	uint32_t finished; // Packed, and no longer written to.
	uint64_t first_chunk; // Its offset.
	uint64_t end; // Where the next chunk will go.
	uint64_t lost_samples;
	uint32_t image_count; // Images are numbered from 0.
	uint32_t stop_reason;
	uint64_t stop_time_ns;
	uint64_t reserved;
};

enum chunk_kind {
	CHUNK_META = 1, // Records of meta.h.
	CHUNK_SAMPLES = 2, // Samples; they decode without any other chunk.
	// In a finished recording: one checksummed zstd frame that holds whole
	// chunks of the kind in its `image` field, without their unused ends.
	CHUNK_PACKED = 3,
	CHUNK_TRACE = 4, // See trace.h.
	// This occurs only in the `image` field of a CHUNK_PACKED. It says that
	// the zstd frame holds samples in the form of sample_columns.h.
	CHUNK_SAMPLE_COLUMNS = 5,
};

// In a live recording chunks start at multiples of this, and one that was
// claimed but never written is a gap of zeros.
enum {
	CHUNK_ALIGNMENT = 4096
};

// The most that a chunk may hold, packed or unpacked.
enum {
	MAX_CHUNK_SIZE = 256 << 20
};

struct chunk_header {
	uint32_t magic;
	uint32_t size; // With this header; a multiple of RECORD_ALIGNMENT.
	uint32_t kind; // Written last; 0 until then.
	uint32_t image;
};

// The contents of a CHUNK_PACKED start with this.
struct packed_header {
	uint32_t frame_size;
	uint32_t unpacked_size;
};

// A record is a 32-bit length (written last; 0 ends the chunk), that many bytes
// starting with a varint type, and padding.
enum {
	RECORD_ALIGNMENT = 4
};

enum record_type {
	RECORD_SAMPLE = 1,
	RECORD_IMAGE = 2,
	RECORD_MAPPING = 3,
	RECORD_THREAD = 4,
	RECORD_USAGE = 5,
	RECORD_COUNTER = 6,
	RECORD_NOTE = 7,
	RECORD_TRACE = 8,
};

#endif
