#!/usr/bin/env bash
# tests/fuzz.sh [SECONDS [PARSER...]] runs libFuzzer under ASan and UBSan on each parser named, or on all of them,
# for the seconds given each. It is not part of launch/test.sh. The corpus, and any input that fails, stay in
# build-fuzz/PARSER/. To run one input again there: HALFSTEP_FUZZ_PARSER=PARSER ../bin/halfstep_fuzz INPUT
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-300}
parsers=("${@:2}")
[ ${#parsers[@]} -gt 0 ] || parsers=(text time market npy npz model job option preparation catalogue)

# Sets the longest input and the seeds. The first byte of each chooses options, as system/fuzz_*.cpp say.
choose() {
  longest=600
  case $1 in
    text) # delimited text in every dialect and layout, and JSON lines
      seeds=('\x02user,item,rating,time\na,"b ""c""",3.5,2024-01-31\n'
        '\x03# title\r\nuserId;movieId;plays\r\n"a\\"b";2;3,5\r\n'
        '\x011::2::5::978300760\n3::4::1::978300761' '\x02 a  b\t1e3\n\n c d -2 \n'
        '\x00\xef\xbb\xbfuser_id:token\titem_id:token\n1\t2\nuser_id:token\titem_id:token\n007\t3\r'
        '\xdda|"b\nc"|1,5\n' '\xe2item,who,stars,when\n1,2,3,2024-01-31T02:00:00Z\n'
        '\x0211:\n1,3,2005-09-06\n2,4,2005-05-13\n12:\n1,5,2005-10-19\n' '\x081 10 11\n2 12\n'
        '\x0auser,tea,jam\na,1,\nb,NA,True\n' '\x03user,item,date\n1,2,27.04.2021 9:05\n'
        '\x03{"user":1,"item":"a","rating":2.5,"time":"2024-01-31","tags":[{"a":null}]}\n{"item":2,"user":"b"}\n') ;;
    time)
      longest=64
      seeds=('\x002024-01-31' '\x002024-01-31 02:00:00.123456789 UTC' '\x002024-01-31T02:00+01:00' '\x00-9.78e8'
        '\x0027.04.2021 9:05' '\x014/27/21 1:00 PM' '\x002021/4/27') ;;
    market) # as interactions and as a dense matrix
      seeds=('\x00 matrix coordinate real symmetric\n%\n3 3 1\n2 1 0.5\n'
        '\x09 matrix coordinate integer skew-symmetric\r\n"3" 3e0 1\r\n2 1 -4\r\n'
        '\x02 matrix coordinate pattern general\n2 2 1\n2 1\n' '\x03 matrix array real general\n1 2\n1\n+2\n'
        '\x02 matrix array integer symmetric\n2 2\n1 2 3') ;;
    npy)
      seeds=("\\x00\\x01\\x00\\x38\\x00{'descr': '|u1', 'fortran_order': True, 'shape': (1, 2)}ab"
        "\\x01\\x02\\x00\\x39\\x00\\x00\\x00{'descr': '<f4', 'fortran_order': False, 'shape': (2, 1)}abcdefgh") ;;
    npz) # SciPy adds archives to these seeds
      longest=1500
      seeds=('\x00\x00csr\n\x00\x02\x03\n\x00\x01\x02\n\x00\x00\x01\x02\n\x00\x02\x01'
        '\x04\x00coo\n\x00\x02\x03\n\x06abcd\n\x02\x01\x00\n\x00\x02') ;;
    preparation) # times, spans and weights
      longest=64
      seeds=('\x002024-01-31' '\x011.7e9' '\x0230d' '\x03view=1, cart=2.5,*=0') ;;
    catalogue) # categories, numbers and embeddings, as text and as JSON lines
      seeds=('\x01sku,x,price\na,p|q,\x241.5\nb,"[""p"", ""r""]",NA\nc,{q},-2e3\nc,p,7\n' '\x0aid;x\n1;[0.5 1.5]\n2;[1.5 -2]\n3;\n'
        '\x06item\tx\tzip_code\n1\t2,5\t7\n2\t3\t7\n' '\x03a,p\nb,p\n' '\x01Range,,\n# id,x,y\nid,x,y\na,p,.5\nid,x,y\nb,q,2\n'
        '\x01{"id":1,"x":["a","b"],"e":[0.5,1.5],"t":true}\n{"id":"b","x":["a"],"e":[2.5,1],"n":{"a":1}}\n') ;;
    model) # every file of a model folder. The harness saves models, and takes their files for seeds
      longest=4096
      seeds=() ;;
    job) # job files
      seeds=('\x00[train]\ndata = [\n "a", # b\n]\nseed = 18446744073709551615\nmemory-limit = "8 GiB"\nno_bias = 1'
        '\x00\xef\xbb\xbftrain = { factors = 0x10, alpha = +1_0.5e0, stages = ["nmf"], ridge = "plain" }'
        '\x04[[recommend]]\nuser = [1.50, 2024-01-01, \x27\x27\x27\xc3\xa9\x27\x27\x27\x27]\n"--top" = """\\\n 5"""'
        '\x01[tune]\ndata = "[a,b]"\ntrials = 3' '\x02nmf.beta = inf\nnmf.solver = "hals"' '\x03[sequnce]\nwindow = 4'
        '\x05[default]\nsplit.test-fraction = 0.5') ;;
    option) # the values of flags
      longest=64
      seeds=('\x008 GiB' '\x101.5e3k' '\x20-2147483648' '\x3018446744073709551615' '\x40Yes' '\x50nan' '\x00implicit') ;;
    *)
      echo "there is no parser $1" >&2
      exit 2
      ;;
  esac
}
for parser in "${parsers[@]}"; do choose "$parser"; done

seed_archives() {
  ../../.deps/venv/bin/python - <<'END'
import io, pathlib, scipy.sparse
for form, packed in ("csr", True), ("coo", False):
    scipy.sparse.save_npz(archive := io.BytesIO(), scipy.sparse.eye(2, format=form), packed)
    pathlib.Path("corpus", form).write_bytes(b"\1" + archive.getvalue()[4:])
END
}

launch/setup.sh clang-22 libclang-rt-22-dev libomp-22-dev
.deps/venv/bin/pip install -q --disable-pip-version-check -r tests/requirements.txt
flags=-fsanitize=fuzzer-no-link
cmake -S . -B build-fuzz -G Ninja -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_SCAN_FOR_MODULES=OFF \
  -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only -w $flags" -DHALFSTEP_CUDA=OFF -DHALFSTEP_SANITIZE=ON >/dev/null
cmake --build build-fuzz --parallel "$(nproc)" --target halfstep_fuzz >/dev/null

for parser in "${parsers[@]}"; do
  choose "$parser"
  mkdir -p "build-fuzz/$parser/corpus"
  (
    cd "build-fuzz/$parser"
    for number in "${!seeds[@]}"; do printf '%b' "${seeds[number]}" >"corpus/seed-$number"; done
    [ "$parser" != npz ] || seed_archives
    echo "== $parser"
    # Arrow is not instrumented, so its containers carry no annotations.
    HALFSTEP_FUZZ_PARSER=$parser OMP_NUM_THREADS=1 ASAN_OPTIONS=detect_container_overflow=0 \
      ../bin/halfstep_fuzz corpus -max_total_time="$seconds" -max_len="$longest" -len_control=0 -timeout=10
  )
done
