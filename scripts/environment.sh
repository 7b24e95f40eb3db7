# shellcheck shell=bash disable=SC2034
# Sourced from the repository's root by the scripts that build and check it.

build_dir=$(realpath -m "${GPLVM_BUILD_DIR:-build}")
jobs=${GPLVM_JOBS:-$(nproc)}

# Installs those of the named Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here, so these must be installed already: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if ! dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed'; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  # One unreachable third-party source fails the update and need not fail the install.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}"
}

# Makes a virtual environment in the folder $1, and passes the other arguments to pip install.
install_python_packages() {
  install_packages python3 python3-venv
  [[ -x $1/bin/pip ]] || python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}
