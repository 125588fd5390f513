# Set the account and the partitions under `slurm` in config/config.yaml.

# Snakemake's Slurm plugin, as henad extends it. It takes that plugin's `slurm-` options.
executor: henad-slurm
# The most jobs in the queue at once. Do not add `cores`: it would cut each job's threads to that number.
jobs: 100

# A retry resumes, with twice the time and memory.
retries: 2
keep-going: true
rerun-incomplete: true
latency-wait: 60

# The shortest pause between two calls of squeue.
slurm-init-seconds-before-status-checks: 20
