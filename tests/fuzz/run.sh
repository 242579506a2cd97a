#!/usr/bin/env bash
# run.sh [SECONDS [READER...]] fuzzes bld's readers. It needs clang and its run-time libraries (libclang-rt-dev).
# The corpus and any finding stay in build/fuzz. Turn a finding into a test of that reader.
set -euo pipefail
top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$top/build/fuzz
seconds=${1:-60}
readers=("${@:2}")
[ ${#readers[@]} -gt 0 ] || readers=(spec expression fatbin manifest)

cmake -S "$top" -B "$build" --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Debug \
  -DBLD_SANITIZE=fuzzer-no-link,address,undefined
cmake --build "$build" --target fuzz_readers -j "$(nproc)"

cd "$build"
mkdir -p corpus/{spec,expression,fatbin,manifest}
for spec in "$top"/specs/*.spec; do tail -n +2 "$spec" >"corpus/spec/${spec##*/}"; done
echo '!(1 + 2 * -3 / 4 <= 5) && "a" != "b" || v"1.2~rc" < v"1:2-3" ? 1 : 0' >corpus/expression/seed
printf '\x50\xed\x55\xba\1\0\x10\0\x50\0\0\0\0\0\0\0\2\0\1\1\x40\0\0\0\x10\0\0\0\0\0\0\0%064d' 0 >corpus/fatbin/seed
echo '{"format": 1, "name": "a", "group": "b", "version": "1", "full_version": "1-c", "hash": "c", "arch": "d",
  "env": [{"verb": "SET", "variable": "A", "value": "b"}], "variants": [{"level": "x86-64-v2", "files": [
  {"path": "a", "type": "text", "mode": 420, "size": 1, "sha256": "0"}, {"path": "b", "type": "link", "target": "a"}]}]}' \
  >corpus/manifest/seed
for reader in "${readers[@]}"; do
  BLD_FUZZ=$reader tests/fuzz/fuzz_readers -max_total_time="$seconds" -timeout=60 -print_funcs=0 \
    -artifact_prefix="$reader-" "corpus/$reader"
done
