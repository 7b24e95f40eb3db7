#!/usr/bin/env bash
# Installs missing packages, builds, and does one thing with the result.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")"
source scripts/environment.sh

usage() {
  cat <<'TEXT'
usage: ./build.sh COMMAND [ARGUMENTS]

  demo     fit a generated data set; ARGUMENTS go to gplvm demo
  test     run the tests; ARGUMENTS go to ctest
  python   install the Python package with its extras in a new environment, and test it there;
           ARGUMENTS go to pytest
  wheel    build a Python wheel that carries its libraries into dist/
  bench    time gplvm beside its peers; ARGUMENTS go to bench/compare.py
  bundle   pack the tests and benchmarks into dist/, for a GPU machine with no network
  build    build everything and run nothing
  setup    only install the system packages that pip install . needs

docs/building.md lists the environment variables.
TEXT
}

# NVIDIA's installer leaves nvcc off the PATH.
PATH=$PATH:/usr/local/cuda/bin

library_packages=(g++ cmake ninja-build pkg-config libhwy-dev libopenblas-openmp-dev liblapacke-dev
  libcli11-dev nlohmann-json3-dev libzip-dev libcsv-dev libfast-float-dev libfmt-dev
  libutf8proc-dev zlib1g-dev)
developer_packages=(libboost-context-dev libgtest-dev libgmock-dev libbenchmark-dev
  libopenmpi-dev openmpi-bin)

# $1 is ON to include the tests and benchmarks. The other arguments are targets; none means all.
build() {
  local packages=("${library_packages[@]}") options
  [[ $1 == OFF ]] || packages+=("${developer_packages[@]}")
  install_packages "${packages[@]}"
  read -ra options <<<"${GPLVM_CMAKE_ARGS:-}"
  cmake -S . -B "$build_dir" -G Ninja -DGPLVM_TESTS="$1" -DGPLVM_BENCHMARKS="$1" "${options[@]}"
  local targets=("${@:2}")
  # The module is opened at run time, so no other target depends on it.
  if (($# > 1)) && has_cuda; then targets+=(gplvm_cuda); fi
  cmake --build "$build_dir" --parallel "$jobs" --target "${targets[@]:-all}"
}

# Installs what pip needs to build the package, and passes our settings on to that build.
prepare_pip() {
  install_packages "${library_packages[@]}" python3-dev
  export CMAKE_ARGS=${GPLVM_CMAKE_ARGS:-} CMAKE_BUILD_PARALLEL_LEVEL=$jobs
  export SKBUILD_BUILD_DIR=$build_dir-pip
}

has_cuda() { grep -Eqi '^GPLVM_CUDA:BOOL=(on|1|true|yes)$' "$build_dir/CMakeCache.txt"; }

case ${1:-} in
  demo)
    build OFF
    "$build_dir/bin/gplvm" demo "${@:2}"
    ;;
  test)
    build ON
    ctest --test-dir "$build_dir" --parallel "$jobs" --output-on-failure --no-tests=error "${@:2}"
    ;;
  python)
    install_python_packages "$build_dir/python" -r tests/python/requirements.txt
    prepare_pip
    install_python_packages "$build_dir/python" '.[gpy,plot,torch]'
    "$build_dir/python/bin/python" -m pytest "${@:2}"
    ;;
  wheel)
    tools=$build_dir/wheel-tools
    install_python_packages "$tools" auditwheel patchelf
    prepare_pip
    rm -rf "$tools/wheels"
    "$tools/bin/pip" wheel --quiet --no-deps --wheel-dir "$tools/wheels" .
    # CUDA's libraries are far too large to carry, and are needed only where there is a GPU.
    PATH=$tools/bin:$PATH auditwheel repair --exclude 'libcu*' --exclude 'libnv*' \
      --wheel-dir dist "$tools"/wheels/*.whl
    ;;
  bench)
    build ON gplvm_bench
    if [[ -z ${GPLVM_PYTHON:-} ]]; then
      install_python_packages "$build_dir/peers" -r bench/requirements.txt
    fi
    "${GPLVM_PYTHON:-$build_dir/peers/bin/python}" bench/compare.py "${@:2}"
    ;;
  bundle)
    install_packages patchelf xz-utils
    build ON gplvm_cli gplvm_tests gplvm_bench
    has_cuda || echo "CUDA is off in this build, so the bundle cannot use a GPU." >&2
    scripts/make_bundle.sh "$build_dir" dist/gplvm-bundle.tar.xz
    ;;
  build) build ON ;;
  setup) prepare_pip ;;
  -h | --help | help) usage ;;
  *)
    usage >&2
    exit 2
    ;;
esac
