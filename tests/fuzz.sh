#!/usr/bin/env bash
# Runs libFuzzer on the readers under ASan and UBSan, for the seconds given. It is not part of launch/test.sh.
# The corpus, and any input that fails, stay in build-fuzz/.
set -euo pipefail
cd "$(dirname "$0")/.."
launch/setup.sh clang-22 libclang-rt-22-dev libomp-22-dev
flags=-fsanitize=fuzzer-no-link
cmake -S . -B build-fuzz -G Ninja -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_SCAN_FOR_MODULES=OFF \
  -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only -w $flags" -DHALFSTEP_CUDA=OFF -DHALFSTEP_SANITIZE=ON >/dev/null
cmake --build build-fuzz --parallel "$(nproc)" --target halfstep_fuzz >/dev/null

cd build-fuzz
mkdir -p corpus
number=0
for text in '@user,item,rating,time\na,"b ""c""",3.5,2024-01-31\n' 'C# title\r\nuserId;movieId;plays\r\n"a\\"b";2;3,5\r\n' \
  'A1::2::5::978300760\n3::4::1::978300761' 'B a  b\t1e3\n\n c d -2 \n' \
  '@%%MatrixMarket matrix coordinate real symmetric\n%\n3 3 1\n2 1 0.5\n' \
  '`%%MatrixMarket matrix coordinate pattern general\n2 2 1\n2 1\n' '`%%MatrixMarket matrix array real general\n1 2\n1\n2\n' \
  "\`\\x93NUMPY\\x01\\x00\\x38\\x00{'descr': '|u1', 'fortran_order': True, 'shape': (1, 2)}ab"; do
  printf '%b' "$text" >"corpus/seed-$number"
  number=$((number + 1))
done
# Arrow is not instrumented, so its containers carry no annotations.
OMP_NUM_THREADS=1 ASAN_OPTIONS=detect_container_overflow=0 bin/halfstep_fuzz corpus -max_total_time="${1:-300}" \
  -max_len=600 -len_control=0 -timeout=10
