#!/usr/bin/env bash
# Installs what is missing for a build on Debian 12 or Ubuntu 24.04 and later, and says what.
# Further Debian packages may be given as arguments. It never installs CUDA: without nvcc the build is CPU-only.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

packages=(g++ cmake ninja-build ccache python3-venv libeigen3-dev libcli11-dev libfmt-dev nlohmann-json3-dev
  libtomlplusplus-dev zlib1g-dev libopenmpi-dev openmpi-bin libgtest-dev libgmock-dev "$@")
missing=()
for package in "${packages[@]}"; do
  [ "$(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
done
if [ ${#missing[@]} -gt 0 ]; then
  echo "Installing with apt: ${missing[*]}"
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
fi

# Debian has no Arrow, so its C++ libraries come from Apache's wheel. The same environment runs the Python tests.
venv=$root/.deps/venv
if ! cmp -s "$root/launch/requirements.txt" "$venv/requirements.txt"; then
  echo "Installing from PyPI into .deps/venv: $(xargs <"$root/launch/requirements.txt")"
  /usr/bin/python3 -m venv "$venv"
  "$venv/bin/pip" install -q --disable-pip-version-check -r "$root/launch/requirements.txt"
  ln -sfnr "$venv"/lib/python3*/site-packages/pyarrow "$root/.deps/pyarrow"
  cp "$root/launch/requirements.txt" "$venv/"
fi
