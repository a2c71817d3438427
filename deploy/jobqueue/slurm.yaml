# cherdask fit screen.zarr --out fit --cluster slurm.yaml
#
# Any other option of dask_jobqueue.SLURMCluster can be added. cherdask itself sets up TLS, keeps the
# dashboard on loopback, and retires each worker before its wall time.
jobqueue:
  slurm:
    cores: 8              # of each job, which runs one worker with a thread per core
    memory: 16GB          # of each job
    walltime: "02:00:00"  # of each job; the run may take longer, because retired jobs are replaced
    max-jobs: 8           # jobs at once; --workers 32 would make this 32 / 8 = 4

    # queue: normal
    # account: my-lab
    # interface: ib0      # if the default network does not join the login node and the compute nodes
    # local-directory: $TMPDIR
    # log-directory: cherdask-logs
    # job-extra-directives: ["--qos=short"]
    # job-script-prologue: ["module load python"]

    # The keys go to a private folder inside this one, which every node must see. Default: the current folder.
    # shared-temp-directory: /scratch/me

    # Workers use the Python that runs the command. To use the image instead:
    # python: apptainer exec --bind /scratch /scratch/me/cherdask.sif python
