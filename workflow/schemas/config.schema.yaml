$schema: "https://json-schema.org/draft/2020-12/schema"
description: The studies to run, and where. A study's key at the top level overrides that of every study.
type: object
additionalProperties: false

$defs:
  # `--config` gives `true`, and any value inside a table, as text.
  switch: &switch
    type: [boolean, string, "null"]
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
    description: The folder in results/, as text. By default, the spec's file name without .toml.
  device: &device
    description: Where a compiled rule runs, cpu or gpu. By default, as the spec says.
    enum: [cpu, gpu, null]
  shards: &shards
    <<: *count
    description: The number of jobs that share a sweep's runs, or each batch of a search.
  threads: &threads
    <<: *count
    description: The number of CPUs for each job that steps the model.
  mem_mb: &mem_mb
    <<: *count
    description: Whole megabytes for each such job, at its first attempt.
  runtime: &runtime
    <<: *count
    description: Whole minutes for each such job, at its first attempt.
  retry_failed: &retry_failed
    <<: *switch
    description: Whether to run the failed and timed-out runs again, true or false.
  allow_software_gpu: &allow_software_gpu
    <<: *switch
    description: Whether a GPU job may run on a software adapter, true or false.

  studies:
    description: A list of the studies to run, each starting with `- spec:`.
    type: array
    items:
      description: A study starts with `- spec:`.
      type: object
      additionalProperties: false
      required: [spec]
      properties:
        spec: *spec
        name: *name
        device: *device
        shards: *shards
        threads: *threads
        mem_mb: *mem_mb
        runtime: *runtime
        retry_failed: *retry_failed
        allow_software_gpu: *allow_software_gpu

  slurm:
    description: The cluster's own names and limits, as indented keys.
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
        description: The partition for jobs that step a model on a GPU.
      max_runtime:
        <<: *count
        description: The most whole minutes that a job may ask for.
      max_mem_mb:
        <<: *count
        description: The most whole megabytes that a job may ask for.
