# Grid Engine. slurm.yaml explains the settings that all systems share.
jobqueue:
  sge:
    cores: 8
    memory: 16GB
    walltime: "02:00:00"
    max-jobs: 8

    # Grid Engine is not told `cores` and `memory`. Ask for the same amounts here, in your site's terms:
    # `qconf -spl` lists its parallel environments, and memory is usually counted per core.
    job-extra-directives: ["-pe smp 8"]
    resource-spec: h_vmem=2G

    # queue: all.q
    # project: my-lab
