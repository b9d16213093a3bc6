#!/usr/bin/env bash
# sbatch [SLURM OPTIONS] jobs/pagerank.sbatch --input edges.txt --output ranks
# The arguments go to `rekindle pagerank`. template.sbatch explains the lines below.
#SBATCH --job-name=rekindle-pagerank
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append
exec rekindle-slurm rekindle pagerank "$@"
