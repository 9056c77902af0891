# warpsweep itself, for clusters whose Python is too old. From the checkout's root:
#   conda env create --file envs/warpsweep.yaml && conda activate warpsweep && make setup
name: warpsweep
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - make
