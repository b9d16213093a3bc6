#!/usr/bin/env bash
# sbatch [SLURM OPTIONS] jobs/kmeans.sbatch --input run.h5:/points --k 20 --output clusters.h5
# The arguments go to `rekindle kmeans`. template.sbatch explains the lines below.
#SBATCH --job-name=rekindle-kmeans
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append
exec rekindle-slurm rekindle kmeans "$@"
