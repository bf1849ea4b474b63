# All that a build needs, without root. docs/install.md has the commands.
name: halfstep
channels: [conda-forge]
dependencies:
  - cxx-compiler
  - cmake>=3.25
  - ninja
  - cli11
  - eigen
  - fmt
  - nlohmann_json
  - tomlplusplus
  - zlib
  - openmpi
  - libarrow=25
  - libparquet=25
  - python>=3.10
  - pip
  - numpy
  - gtest
  # For GPUs. Without these lines the build takes the nvcc on PATH, or is for the CPU alone.
  # CUDA 12 runs on drivers from 525 on, and CUDA 13 on drivers from 580 on.
  - cuda-version>=12.2,<13
  - cuda-nvcc
  - cuda-cudart-dev
  - libcublas-dev
  - libcusolver-dev
  - libcusparse-dev
  - nccl>=2.14
