name: varlake
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clangxx=22
  - lld=22
  - cmake>=3.25
  - ninja
  - ccache
  - libarrow=25
  - libparquet=25
  - simdjson=4
  - cli11=2
  - flatbuffers=25
  - fmt=12
  - xxhash=0.8
  - zlib=1
  - zstd=1.5
