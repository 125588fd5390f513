# Set the account and the partitions under `slurm` in config/config.yaml.
executor: slurm
# The most jobs in the queue at once. Do not add `cores`: it would cut each job's threads to that number.
jobs: 100

# A retry resumes, with twice the time and memory.
retries: 2
keep-going: true
rerun-incomplete: true
latency-wait: 60

# With sacct, the workflow hangs on a cluster without accounting, and on a job that was cancelled.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 20
# If every attempt of one status check fails, the plugin forgets its jobs and waits for ever.
slurm-status-attempts: 60
