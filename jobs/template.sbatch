#!/usr/bin/env bash
# A batch script for your own Rekindle program. Copy it, and change the size and the last line.
# Submit it from a directory that all nodes share, with Rekindle's bin directory on PATH.
#SBATCH --job-name=rekindle

# Each task becomes a worker with a thread for each of its CPUs. The driver needs no task of its own.
# One task for each socket is a good default. Add --mem or --mem-per-cpu: the workers' budgets follow from it.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=1
#SBATCH --time=01:00:00

# A warning before the time limit, early enough for one iteration and one checkpoint.
# "B:" sends it to this script alone; without it, the signal would kill MPI's daemons.
#SBATCH --signal=B:USR1@60

# After that warning, or a lost node, the job is requeued and keeps its log.
# Do not add --no-kill: MPI cannot start again in an allocation that has lost a node.
#SBATCH --requeue
#SBATCH --open-mode=append

# Load your modules here. Any runtime option can be set as a variable:
#   export REKINDLE_SPARES=1                  # one of the tasks waits to replace a lost worker
#   export REKINDLE_CHECKPOINT_EVERY=300      # seconds
#   export REKINDLE_MAX_REQUEUES=20
#   export REKINDLE_RUN_OPTIONS=--no-recovery # disable live recovery, to use UCX or libfabric

# `exec` lets the warning reach rekindle-slurm. Replace "$@" with your program, or name it when you submit:
#   sbatch template.sbatch ./my-program input.h5
exec rekindle-slurm "$@"
