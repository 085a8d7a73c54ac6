// usage: ask_libpfm PMU::EVENT...
// Prints each event that libpfm4 knows, and its code. Any PMU of this
// architecture can be asked about if LIBPFM_ENCODE_INACTIVE is 1.
#include <inttypes.h>
#include <perfmon/pfmlib.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	if (pfm_initialize() != PFM_SUCCESS)
		return 1;
	for (int i = 1; i < argc; i++) {
		uint64_t codes[4];
		pfm_pmu_encode_arg_t arg = { .codes = codes,
					     .count = 4,
					     .size = sizeof(arg) };
		if (pfm_get_os_event_encoding(argv[i], PFM_PLM3, PFM_OS_NONE,
					      &arg) == PFM_SUCCESS)
			printf("%s %" PRIu64 "\n", argv[i], codes[0]);
	}
	return 0;
}
