# For a sweep's `conda:` key, where a script needs other packages than warpsweep's own environment has.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - cupy
  - cuda-version=12
