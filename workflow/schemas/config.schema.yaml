$schema: "https://json-schema.org/draft/2020-12/schema"
description: The studies to run, and where. A study's key at the top level overrides that of every study.
type: object
additionalProperties: false

$defs:
  # `--config` gives `true`, and any value inside a table, as text.
  switch: &switch
    enum: [true, false, "true", "false", null]
  count: &count
    type: [integer, string, "null"]
    minimum: 1
    pattern: "^[1-9][0-9]*$"
  label: &label
    type: [string, integer, "null"]

properties:
  spec: &spec
    description: A sweep or a search in TOML, relative to the working directory. At the top level, the only one to run.
    type: string
    minLength: 1
  name: &name
    <<: *label
    description: The folder in results/. By default, the spec's file name without .toml.
  shards: &shards
    <<: *count
    description: The number of jobs that share a sweep's runs.
  threads: &threads
    <<: *count
    description: CPUs for each job that steps the model.
  mem_mb: &mem_mb
    <<: *count
    description: Megabytes for each such job, at its first attempt.
  runtime: &runtime
    <<: *count
    description: Minutes for each such job, at its first attempt.
  retry_failed: &retry_failed
    <<: *switch
    description: Run the failed and timed-out runs again.
  allow_software_gpu: &allow_software_gpu
    <<: *switch
    description: Let a GPU model run on a software adapter.

  studies:
    description: The studies to run.
    type: array
    items:
      type: object
      additionalProperties: false
      required: [spec]
      properties:
        spec: *spec
        name: *name
        shards: *shards
        threads: *threads
        mem_mb: *mem_mb
        runtime: *runtime
        retry_failed: *retry_failed
        allow_software_gpu: *allow_software_gpu

  slurm:
    description: The cluster's own names and limits.
    type: [object, "null"]
    additionalProperties: false
    properties:
      account:
        <<: *label
        description: The account to charge.
      partition:
        <<: *label
        description: The partition for jobs without a GPU.
      gpu_partition:
        <<: *label
        description: The partition for jobs that step a GPU model.
      max_runtime:
        <<: *count
        description: The most minutes that a job may ask for.
      max_mem_mb:
        <<: *count
        description: The most megabytes that a job may ask for.
