usage:
  mandatory-flags:
    desc: Install the henad package beside Snakemake first, since the Snakefile imports it.
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
