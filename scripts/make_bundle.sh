#!/usr/bin/env bash
# usage: scripts/make_bundle.sh BUILD_DIR ARCHIVE, from the repository's root
# Packs the programs, the libraries that they need and the peer scripts, to run from any folder.
set -euo pipefail
build_dir=$1
archive=$2
limit_mib=30

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
bundle=$staging/gplvm-bundle
mkdir -p "$bundle"/{bin,lib} "$(dirname "$archive")"

programs=("$build_dir"/bin/{gplvm,gplvm_tests,gplvm_bench})
modules=()
[[ ! -e $build_dir/lib/libgplvm_cuda.so ]] || modules=("$build_dir/lib/libgplvm_cuda.so")
cp "${programs[@]}" "$bundle/bin"
for module in "${modules[@]}"; do cp "$module" "$bundle/lib"; done

# glibc must match the machine's loader, and CUDA's libraries are there already and far too large.
from_machine='^lib(c|m|dl|rt|pthread|mvec|cuda|cudart|cublas|cublasLt|cusolver|cusparse|nvJitLink)[.]so'
ldd "${programs[@]}" "${modules[@]}" |
  awk -v skip="$from_machine" '$2 == "=>" && $1 !~ skip { print $1, $3 }' | sort -u |
  while read -r name path; do cp -L "$path" "$bundle/lib/$name"; done

# A path inside each file, unlike LD_LIBRARY_PATH, cannot lend our libraries to the Python peers.
for file in "$bundle"/{bin,lib}/*; do
  # shellcheck disable=SC2016
  patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$file"
done

find bench -name '*.py' -exec cp --parents -t "$bundle" {} +
cp scripts/bundle_run.sh "$bundle/run.sh"
{ git describe --always --dirty 2>/dev/null || echo unknown; } >"$bundle/COMMIT"

tar -C "$staging" --owner=0 --group=0 -c gplvm-bundle | xz -3 --threads=0 >"$archive"
bytes=$(stat -c %s "$archive")
echo "$archive: $((bytes / 1024)) KiB. Unpack it anywhere and run gplvm-bundle/run.sh."
if ((bytes > limit_mib * 1024 * 1024)); then
  echo "That is over the limit of $limit_mib MiB." >&2
  exit 1
fi
