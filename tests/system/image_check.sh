#!/usr/bin/env bash
# Builds docker/Dockerfile with buildah on local bases, and trains the sample on two ranks in the image: once for
# the CPU, and once with this machine's CUDA toolkit in the bases. It needs root, and is not part of launch/test.sh.
#   tests/system/image_check.sh [cpu] [cuda]
set -euo pipefail
cd "$(dirname "$0")/../.."
launch/setup.sh buildah
[ $# -gt 0 ] || set -- cpu cuda
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
buildah() { BUILDAH_ISOLATION=chroot command buildah --root "$work/images" --runroot "$work/run" --storage-driver vfs "$@"; }

# This machine's compiler cache saves most of the time.
cache=$(ccache --get-config cache_dir)
mkdir -p "$cache"
tests/system/debian_root.sh "$work/debian"
base=$(buildah from scratch)
buildah add --quiet "$base" "$work/debian" /
buildah config --env PATH=/usr/local/cuda/bin:/usr/sbin:/usr/bin:/sbin:/bin "$base"

for kind in "$@"; do
  if [ "$kind" = cuda ]; then
    buildah add --quiet "$base" "$(dirname "$(dirname "$(readlink -f "$(command -v nvcc)")")")" /usr/local/cuda
    buildah run "$base" sh -c 'echo /usr/local/cuda/lib64 >/etc/ld.so.conf.d/cuda.conf && ldconfig'
  fi
  buildah commit --quiet "$base" "base-$kind"
  buildah build --pull-never --volume "$cache:/root/.cache/ccache" -f docker/Dockerfile -t "halfstep-$kind" --build-arg "BUILD_IMAGE=base-$kind" \
    --build-arg "RUN_IMAGE=base-$kind" --build-arg "CMAKE_ARGS=${CMAKE_ARGS:-}" . >"$work/log" 2>&1 || {
    tail -n 40 "$work/log"
    exit 1
  }
  [ "$(buildah inspect --type image --format '{{.OCIv1.Config.Entrypoint}}' "halfstep-$kind")" = '[halfstep]' ]
  container=$(buildah from --pull-never "halfstep-$kind")
  inside() { buildah run "$container" "$@"; }
  [ "$(inside id -u)" != 0 ]
  [ "$(inside halfstep info --json | grep -cE '"(cuda|nccl)": null')" = "$([ "$kind" = cpu ] && echo 2 || echo 0)" ]
  inside halfstep generate --output ratings.csv
  inside mpirun -n 2 --oversubscribe --bind-to none halfstep train ratings.csv --output model --json --share-gpu |
    grep '"ranks": 2'
  echo "The $kind image trained on two ranks."
done
