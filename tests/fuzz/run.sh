#!/usr/bin/env bash
# usage: tests/fuzz/run.sh tables|models [SECONDS]
# Runs libFuzzer under AddressSanitizer and UBSan. The corpus is kept for the next run.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
source scripts/environment.sh

target=${1:?give tables or models}
folder=$build_dir/fuzz
corpus=$folder/corpus-$target
install_packages clang libclang-rt-dev libomp-dev
CC=clang CXX=clang++ cmake -S tests/fuzz -B "$folder" -G Ninja >/dev/null
cmake --build "$folder" --parallel "$jobs" --target "$target"
mkdir -p "$corpus"

# Two bytes of options, then standard input.
seed() { { printf '%b' "$2" && cat; } >"$corpus/seed-$1"; }

if [[ $target == models ]]; then
  cp tests/io/fixtures/*.npz "$corpus"
else
  head -5 tests/io/fixtures/waves_holes.csv | seed table '\0\0'
  head -5 tests/io/fixtures/waves.csv | gzip | seed gzip '\0\0'
  printf '\xef\xbb\xbfTitle;;\r\n;a;b\r\n"x ""y""";1,5;NA\r\nTotal;1,5;0\r\n' | seed sheet '\0\0'
  printf '# note\n# a b\n 1.5  -2e3\n 3 nan\n' | seed aligned '\0\0'
  printf 'id,b,a\nx,1,2\ny,3,\n' | seed new-rows '\xe0\x01'
  printf 'id,column,value\nx,a,1\ny,b,2\n' | seed triples '\xe0\x05'
  printf 'x,a\ny,b\n' | seed pairs '\xf0\0'
  for form in 'coordinate real general\n2 1 2\n1 1 5\n2 1 7' 'array real symmetric\n2 2\n1\n2\n3' \
    'coordinate pattern skew-symmetric\n3 3 1\n2 1'; do
    printf '%%%%MatrixMarket matrix %b\n' "$form" | seed "matrix-${#form}" '\0\0'
  done
  for type in '<f8' '>i8' '<U2'; do
    printf "\x93NUMPY\1\0\x35\0{'descr':'%s','fortran_order':False,'shape':(2,1),}\n%016d" "$type" 0 |
      seed "array-${type:1}" '\0\0'
  done
fi
exec "$folder/$target" "$corpus" -max_total_time="${2:-600}" -timeout=25 \
  -artifact_prefix="$folder/" -print_final_stats=1
