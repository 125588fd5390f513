# What the jobs need under --software-deployment-method conda.
# The workflow pins Python and each package to the versions that run Snakemake, and adds that same henad.
channels:
  - conda-forge
dependencies:
  - python >=3.11,<3.16
  - pip
  - pip:
      - click>=8.2
      - cmaes>=0.11
      - dukpy>=0.6,<0.7
      - fastjsonschema>=2.19
      - filelock>=4.7
      - jinja2>=3.1
      - llvmlite>=0.47
      - msgspec>=0.19
      - numba>=0.65
      - numpy>=2.4.5
      - pandas>=2.3.3
      - pillow>=11
      - platformdirs>=4
      - psutil>=6
      - pyarrow>=18
      - pymoo>=0.6.2
      - rich>=13
      - SALib>=1.5.1
      - scipy>=1.15
      - tomli>=2.4
      - tomli-w>=1.2
      - vl-convert-python>=1.7
      - wgpu>=0.33,<0.34
