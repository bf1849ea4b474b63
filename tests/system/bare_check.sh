#!/usr/bin/env bash
# In a bare Debian without CUDA, on a clone of the last commit: the README's two commands, pip from git, and the
# installed program once the build is gone. It needs root, and is not part of launch/test.sh.
set -euo pipefail
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tests/system/debian_root.sh "$work"
chmod 755 "$work"
git clone -q . "$work/halfstep"
# A copy of this machine's compiler cache saves most of the time.
mkdir -p "$work/root/.cache"
cp -a "$(ccache --get-config cache_dir)" "$work/root/.cache/ccache" || true

cat >"$work/check.sh" <<'INSIDE'
cd /halfstep
launch/quickstart.sh
launch/test.sh
cmake --install build --prefix /usr/local >/dev/null
launch/setup.sh git
rm -rf build .deps
cd /tmp
python3 -m venv venv
venv/bin/pip install -q git+file:///halfstep
venv/bin/python -c 'import halfstep; halfstep.ALS(2).fit({"user": [1, 1, 2], "item": ["a", "b", "a"]}).save("model")'
halfstep recommend model --user 2 | grep '^2,1,b,'
halfstep generate --output ratings.csv
halfstep train ratings.csv --output trained --quiet
INSIDE
# The mounts end with their namespace, before the folder is removed.
# shellcheck disable=SC2016
unshare --mount sh -ec 'for folder in proc sys dev; do mount --rbind /$folder "$1/$folder"; done
  exec chroot "$1" env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin bash -eo pipefail /check.sh' sh "$work"
echo "All of it works in a bare Debian."
