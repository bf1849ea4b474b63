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
