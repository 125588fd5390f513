# README.md in this folder describes every key.
studies:
  - spec: specs/school_calibration.toml
  - spec: specs/school_scenarios.toml

# Used with `--profile profiles/slurm`. An empty value leaves the choice to the cluster.
slurm:
  account:
  partition:
  gpu_partition: gpu
