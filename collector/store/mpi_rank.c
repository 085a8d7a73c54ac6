#include "collector/store/mpi_rank.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "common/base/alloc.h"
#include "common/safe/affix.h"
#include "common/safe/number.h"

static bool is_set_to(const char *variable, const char *value)
{
	return strcmp(getenv(variable) ?: "", value) == 0;
}

// The shell that salloc gives is no step, though it has an id that Slurm
// reserves for it. A launcher that is started there passes that id on.
static bool is_in_slurm_step(void)
{
	return getenv("SLURM_STEP_ID") &&
	       !is_set_to("SLURM_STEP_ID", "4294967290");
}

// A batch script has a rank too, but is no step. A step of one task is a serial
// run, and so is a command in the shell of `srun --pty`.
static bool is_slurm_job(void)
{
	return is_in_slurm_step() && !getenv("SLURM_PTY_PORT") &&
	       !is_set_to("SLURM_STEP_NUM_TASKS", "1");
}

// Slurm's plugins for MPI set the variables of PMI, PALS or PMIx in a step,
// even in a shell. Only Slurm's own variables tell the size of such a step.
// MPI_LOCALRANKID shows that MPICH's mpiexec was started in that shell.
static bool is_pmi_job(void)
{
	if (getenv("SLURM_PTY_PORT") && !getenv("MPI_LOCALRANKID") &&
	    is_set_to("PMI_SIZE", getenv("SLURM_STEP_NUM_TASKS") ?: ""))
		return false;
	return !getenv("SLURM_STEP_ID") || !is_set_to("PMI_SIZE", "1");
}

static bool is_pals_job(void)
{
	return !is_in_slurm_step();
}

static bool is_pmix_job(void)
{
	const char *namespace = getenv("PMIX_NAMESPACE");
	return namespace && !starts_with(namespace, "slurm.pmix.");
}

// The environment variables of each launcher; the first that matches is used.
// Slurm is last, because under mpirun inside a Slurm job its variables are set
// too, but do not describe the MPI ranks.
static const struct launcher {
	const char *rank;
	const char *rank_count; // NULL if the launcher does not tell it.
	bool (*applies)(void); // NULL if those variables are proof enough.
	// The variables that tell one job from another.
	const char *job[4];
} launchers[] = {
	{ "OMPI_COMM_WORLD_RANK",
	  "OMPI_COMM_WORLD_SIZE",
	  NULL,
	  { "PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports",
	    "SLURM_JOB_ID" } },
	// These two are MVAPICH's mpirun_rsh, before version 3 and since.
	{ "MV2_COMM_WORLD_RANK",
	  "MV2_COMM_WORLD_SIZE",
	  NULL,
	  { "MPIRUN_ID", "SLURM_JOB_ID" } },
	{ "MVP_COMM_WORLD_RANK",
	  "MVP_COMM_WORLD_SIZE",
	  NULL,
	  { "MPIRUN_ID", "SLURM_JOB_ID" } },
	{ "PMI_RANK",
	  "PMI_SIZE",
	  is_pmi_job,
	  { "PMI_JOBID", "PMI_KVSNAME", "PALS_APID", "SLURM_JOB_ID" } },
	{ "PALS_RANKID", NULL, is_pals_job, { "PALS_APID" } },
	{ "PMIX_RANK",
	  NULL,
	  is_pmix_job,
	  { "PMIX_NAMESPACE", "SLURM_JOB_ID" } },
	// SLURM_NTASKS would be the size of the allocation, not of the step.
	{ "SLURM_PROCID",
	  "SLURM_STEP_NUM_TASKS",
	  is_slurm_job,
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

static bool read_place(const struct launcher *launcher, struct mpi_rank *ret)
{
	ret->rank_count = 0;
	if (launcher->rank_count &&
	    !read_number(launcher->rank_count, 1, INT_MAX, &ret->rank_count))
		return false;
	return read_number(launcher->rank, 0, (ret->rank_count ?: INT_MAX) - 1,
			   &ret->rank);
}

bool mpi_rank_read(struct mpi_rank *ret)
{
	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++) {
		const struct launcher *launcher = &launchers[i];
		if ((!launcher->applies || launcher->applies()) &&
		    read_place(launcher, ret)) {
			name_job(launcher, ret);
			return true;
		}
	}
	return false;
}
