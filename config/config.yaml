# README.md in this folder describes every key.
studies:
  - spec: specs/sir_sweep.toml
    shards: 3

# Used with `--profile workflow/profiles/slurm`. An empty value leaves the choice to the cluster.
slurm:
  account:
  partition:
  gpu_partition: gpu
