# PBS Pro, OpenPBS or Torque. slurm.yaml explains the settings that all systems share.
jobqueue:
  pbs:
    cores: 8
    memory: 16GB
    walltime: "02:00:00"
    max-jobs: 8

    # queue: workq
    # account: my-lab
    # resource-spec: nodes=1:ppn=8,mem=16gb  # for Torque; the default is PBS Pro's select=1:ncpus=...:mem=...
