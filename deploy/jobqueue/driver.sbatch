#!/bin/bash
# Runs a cherdask command as a small job of its own, for sites that forbid long processes on login nodes:
#
#     sbatch driver.sbatch fit screen.zarr --out fit --context tissue --cluster slurm.yaml
#
# Submit it with cherdask's environment active. The job holds the Dask scheduler and submits the workers' jobs.
# If it is cancelled or runs out of time, it cancels them; submit it again, and it carries on.
#
#SBATCH --job-name=cherdask-driver
#SBATCH --cpus-per-task=1
#SBATCH --mem=8G
#SBATCH --time=24:00:00
#SBATCH --output=cherdask-driver-%j.log

exec cherdask "$@"
