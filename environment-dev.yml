# Added to environment.yml. Each comment names the commands of ./dev that install the package.
name: varlake
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12     # demo python bench test lint wheel
  - pip             # python bench test lint wheel
  - openjdk=17      # python bench test lint
  - maven=3.9       # python bench test lint
  - compiler-rt=22  # test
  - gtest=1.17      # test lint
  - gmock=1.17      # test lint
  - minio-server=2025 # test
  - zsh=5.9         # test
  - fish=4          # test
  - clang-tools=22  # lint
  - shellcheck=0.11 # lint
