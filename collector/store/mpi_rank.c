#include "collector/store/mpi_rank.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "common/base/alloc.h"
#include "common/safe/number.h"

// The environment variables of each launcher; the first that matches is used.
// Slurm is last, because under mpirun inside a Slurm job its variables are set
// too, but do not describe the MPI ranks.
static const struct launcher {
	const char *rank, *rank_count;
	// Slurm needs 2, since a lone task such as `srun bash` is no parallel
	// job.
	uint64_t least_rank_count;
	// Another variable that must be set, or NULL. A Slurm batch script has
	// a rank, but is no step of a parallel job.
	const char *required;
	// The variables that tell one job from another.
	const char *job[3];
} launchers[] = {
	{ "OMPI_COMM_WORLD_RANK",
	  "OMPI_COMM_WORLD_SIZE",
	  1,
	  NULL,
	  { "PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports",
	    "SLURM_JOB_ID" } },
	{ "PMI_RANK",
	  "PMI_SIZE",
	  1,
	  NULL,
	  { "PMI_JOBID", "PMI_KVSNAME", "SLURM_JOB_ID" } },
	{ "SLURM_PROCID",
	  "SLURM_NTASKS",
	  2,
	  "SLURM_STEP_ID",
	  { "SLURM_JOB_ID", "SLURM_STEP_ID" } },
};

static bool read_number(const char *variable, uint64_t least, uint64_t most,
			uint64_t *ret)
{
	const char *text = getenv(variable);
	uint64_t value;
	if (!text || !number_parse(text, &value) || value < least ||
	    value > most)
		return false;
	*ret = value;
	return true;
}

static void name_job(const struct launcher *launcher, struct mpi_rank *rank)
{
	AUTO_FREE char *text = xasprintf("%" PRIu64, rank->rank_count);
	for (size_t i = 0; i < ARRAY_SIZE(launcher->job); i++)
		text = reconcat(text, text, " ",
				launcher->job[i] ? getenv(launcher->job[i])
						 : NULL,
				NULL);
	snprintf(rank->job, sizeof(rank->job), "%08x",
		 xcrc32((unsigned char *)text, (int)strlen(text), UINT_MAX));
}

bool mpi_rank_read(struct mpi_rank *ret)
{
	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++) {
		const struct launcher *launcher = &launchers[i];
		if ((!launcher->required || getenv(launcher->required)) &&
		    read_number(launcher->rank_count,
				launcher->least_rank_count, INT_MAX,
				&ret->rank_count) &&
		    read_number(launcher->rank, 0, ret->rank_count - 1,
				&ret->rank)) {
			name_job(launcher, ret);
			return true;
		}
	}
	return false;
}
