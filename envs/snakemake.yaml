# All that `snakemake --sdm conda` needs. The rules' own envs hold the rest.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - conda>=24.7.1
  - pip
  - pip:
      - snakemake==9.27.2
