# LSF. slurm.yaml explains the settings that all systems share.
jobqueue:
  lsf:
    cores: 8
    memory: 16GB
    walltime: "02:00"  # hours:minutes
    max-jobs: 8

    # queue: normal
    # project: my-lab
    # lsf-units: mb    # your site's unit for memory limits, if lsf.conf cannot be read
    # use-stdin: true  # `bsub < script` rather than `bsub script`
