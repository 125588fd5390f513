# Snakemake applies this profile by itself, on top of any --profile.

# Every rule can be run again after a kill.
rerun-incomplete: true

# All but `source-cache`, which Snakemake would keep in your home folder, and so refuse to start if that is read-only.
shared-fs-usage:
  [persistence, input-output, software-deployment, software-deployment-cache, sources, storage-local-copies]
