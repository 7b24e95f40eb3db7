#!/usr/bin/env bash
# usage: run.sh [OUT_DIR [doctor] [tests] [sanitizer] [bench]]
#
# Checks and times gplvm on this machine's GPU. OUT_DIR gets results.json and a log per stage.
# Every stage has a time limit, and one that fails does not stop the next.
#
#   GPLVM_SECONDS           the limit for the whole run (540)
#   GPLVM_TEST_FILTER       --gtest_filter for the tests
#   GPLVM_SANITIZER_FILTER  --gtest_filter under compute-sanitizer
#   GPLVM_COMPARE_ARGS      more arguments for bench/compare.py, such as the names of cases
#   GPLVM_PYTHON            the Python that holds the peers (python3)
# shellcheck disable=SC2317  # The stages are called by name.
set -uo pipefail
here=$(dirname "$(readlink -f "$0")")
out=$(realpath -m -- "${1:-gplvm-results}")
stages=("${@:2}")
((${#stages[@]})) || stages=(doctor tests sanitizer bench)
python=${GPLVM_PYTHON:-python3}
total_seconds=${GPLVM_SECONDS:-540}
# Small problems that reach every kernel with ragged tiles and strided arguments.
sanitizer_filter=${GPLVM_SANITIZER_FILTER:-Sizes.*:BoundSizes.*:Arguments.Strided*:*NaturalGradient*:*SmallFit.OneSeed*:Entries/Sizes.*:Holes.FitsRepeat*:Streaming.ChangesNoBit/svi_holes}
cores=$(nproc)
records=()
summary=()
status=0

# The bundled OpenBLAS may be older than the processor, and then chooses its kernel badly.
if [[ -z ${OPENBLAS_CORETYPE:-} ]] && grep -qw avx2 /proc/cpuinfo; then
  export OPENBLAS_CORETYPE=Haswell OPENBLAS_L2_SIZE=512
fi

# Prints an LD_LIBRARY_PATH under which the CUDA module loads. Only our programs are given it.
find_cuda_libraries() {
  local extra path from_pip
  from_pip=$("$python" -c '
import glob, sys
print(*(d for p in sys.path if p for d in glob.glob(p + "/nvidia/*/lib")), sep=":")' 2>/dev/null)
  for extra in "" "${CUDA_HOME:-/usr/local/cuda}/lib64" "$from_pip"; do
    path=$extra${extra:+${LD_LIBRARY_PATH:+:}}${LD_LIBRARY_PATH:-}
    [[ $(LD_LIBRARY_PATH=$path ldd "$here/lib/libgplvm_cuda.so" 2>&1) == *"not found"* ]] || break
  done
  echo "$path"
}

# The smaller of $1 and the seconds left, and at least 1, since timeout reads 0 as no limit.
allow() {
  local left=$((total_seconds - SECONDS))
  echo $((left < 1 ? 1 : left < $1 ? left : $1))
}

# Runs the command after $1 for at most $1 seconds, with CUDA's libraries in reach.
run_ours() { timeout -k 3 "$(allow "$1")" env LD_LIBRARY_PATH="$library_path" "${@:2}"; }

# record NAME EXIT_STATUS [KEY COUNT ...] adds to the summary and writes results.json afresh.
record() {
  local name=$1 outcome counts="" words=""
  case $2 in
    0) outcome=passed ;;
    124 | 137) outcome="timed out" ;;
    skipped) outcome=skipped ;;
    *) outcome=failed ;;
  esac
  [[ $outcome == passed || $outcome == skipped ]] || status=1
  shift 2
  while (($#)); do
    counts+=", \"$1\": $2"
    words+=" $1=$2"
    shift 2
  done
  records+=("\"$name\": {\"outcome\": \"$outcome\", \"ended_at_seconds\": $SECONDS$counts}")
  summary+=("$(printf '%-10s %-9s at %3d s%s' "$name" "$outcome" "$SECONDS" "$words")")
  local IFS=,
  printf '{"commit": "%s", "device": "%s",\n"stages": {%s},\n"benchmarks": %s}\n' \
    "$(<"$here/COMMIT")" "$device" "${records[*]}" \
    "$(cat "$work/bench.json" 2>/dev/null || echo null)" >"$out/results.json"
}

# run_shards NAME SHARDS SECONDS FILTER [WRAPPER ...] runs the tests in parallel. A crash then loses
# only the rest of one shard.
run_shards() {
  local shard
  for ((shard = 0; shard < $2; shard++)); do
    {
      GPLVM_TEST_DEVICE=$device GTEST_TOTAL_SHARDS=$2 GTEST_SHARD_INDEX=$shard OMP_NUM_THREADS=1 \
        run_ours "$3" "${@:5}" "$here/bin/gplvm_tests" --gtest_filter="$4"
      echo $? >"$work/$1.$shard.status"
    } >"$work/$1.$shard.log" 2>&1 &
  done
}

# record_shards NAME LOG counts from the text, which a shard that was cut short also leaves.
record_shards() {
  local text=$work/$1.txt code passed failed reports
  tail -v -n +1 "$work/$1".*.log >"$text"
  head -c 3000000 "$text" >>"$2"
  code=$(cat "$work/$1".*.status | sort -n | grep -vx 0 | head -n 1)
  passed=$(grep -c '^\[       OK \]' "$text")
  failed=$(grep -c '^\[  FAILED  \].* ms)$' "$text")
  reports=$(grep -cE '^=+ +(Error|Warning|Invalid|Uninitialized|Barrier error|Program hit)' "$text")
  ((failed + reports == 0)) || code=1
  ((passed > 0)) || code=${code:-1} # A filter that matches nothing has shown nothing.
  record "$1" "${code:-0}" passed "$passed" failed "$failed" sanitizer_reports "$reports" \
    skipped "$(grep -c '^\[  SKIPPED \].* ms)$' "$text")"
  grep '^\[  FAILED  \].* ms)$' "$text" | head -n 10
}

stage_doctor() {
  timeout 10 nvidia-smi >"$out/doctor.log" 2>&1
  run_ours 30 "$here/bin/gplvm" doctor 2>&1 | tee -a "$out/doctor.log"
  record doctor $?
}

stage_tests() {
  : >"$out/tests.log"
  run_shards tests $((cores < 8 ? cores : 8)) 90 "${GPLVM_TEST_FILTER:-*}"
  wait
  record_shards tests "$out/tests.log"
}

stage_sanitizer() {
  local sanitizer tool only tools=(memcheck racecheck initcheck synccheck)
  sanitizer=$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v compute-sanitizer)
  if [[ $device == cpu || -z $sanitizer ]]; then
    echo "This needs a GPU and compute-sanitizer."
    record sanitizer skipped
    return
  fi
  : >"$out/sanitizer.log"
  for tool in "${tools[@]}"; do
    # Races inside cuBLAS are not ours to check, but initcheck has to see what cuBLAS writes.
    only=()
    [[ $tool == memcheck || $tool == initcheck ]] || only=(--kernel-name kns=gplvm)
    run_shards "$tool" $(((cores + 3) / 4)) 80 "$sanitizer_filter" \
      "$sanitizer" --tool "$tool" --error-exitcode 9 --print-limit 20 "${only[@]}"
  done
  wait
  for tool in "${tools[@]}"; do record_shards "$tool" "$out/sanitizer.log"; done
}

stage_bench() {
  local seconds more shapes=(--suite gpu --rounds 2 --seconds 0.2 --search-seconds 8)
  [[ $device == cuda ]] || shapes=(--suite smoke --rounds 1 --seconds 0.02 --search-seconds 0)
  read -ra more <<<"${GPLVM_COMPARE_ARGS:-}"
  seconds=$(allow "$total_seconds")
  # The peers stop early enough for gplvm to finish the remaining cases alone.
  timeout -k 3 "$seconds" "$python" "$here/bench/compare.py" --device "$device" "${shapes[@]}" \
    --bench "$here/bin/gplvm_bench" --library-path "$library_path" --json "$work/bench.json" \
    --timeout 100 --budget $((seconds - 125)) "${more[@]}" 2>"$out/bench.log" | tee "$work/table"
  record bench $?
  cat "$work/table" >>"$out/bench.log"
}

for stage in "${stages[@]}"; do
  if [[ ${1:-} == -* ]] || ! declare -F "stage_$stage" >/dev/null; then
    sed -n '2,/^# shellcheck/{/shellcheck/d;s/^# \?//p}' "$0" >&2
    exit 2
  fi
done
mkdir -p "$out" && work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
library_path=$(find_cuda_libraries)

device=cuda
reason=$(GPLVM_TEST_DEVICE=cuda run_ours 30 "$here/bin/gplvm_tests" --skip-without-gpu \
  --gtest_filter='-*' 2>&1)
if (($? == 77)); then
  if timeout 10 nvidia-smi -L >/dev/null 2>&1; then
    echo "There is a GPU, but gplvm cannot use it: ${reason#Skipped: }" | tee "$out/doctor.log"
    record device 1
    exit 1
  fi
  echo "No GPU (${reason#Skipped: }). Running on the CPU, with small shapes."
  device=cpu
fi

for stage in "${stages[@]}"; do
  echo "== $stage"
  "stage_$stage"
done
echo "== gplvm $(<"$here/COMMIT") on $device; results in $out/results.json"
printf '%s\n' "${summary[@]}"
exit "$status"
