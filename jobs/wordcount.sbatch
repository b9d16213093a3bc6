#!/usr/bin/env bash
# sbatch [SLURM OPTIONS] jobs/wordcount.sbatch --input books --output counts
# The arguments go to `rekindle wordcount`. template.sbatch explains the lines below.
#SBATCH --job-name=rekindle-wordcount
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append
exec rekindle-slurm rekindle wordcount "$@"
