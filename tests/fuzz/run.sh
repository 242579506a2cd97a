#!/usr/bin/env bash
# run.sh [SECONDS [READER...]] fuzzes bld's readers. It needs clang and its run-time libraries (libclang-rt-dev).
# The corpus and any finding stay in build/fuzz. Turn a finding into a test of that reader.
set -euo pipefail
top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$top/build/fuzz
seconds=${1:-60}
readers=("${@:2}")
[ ${#readers[@]} -gt 0 ] || readers=(spec expression fatbin manifest)

cmake -S "$top" -B "$build" --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=Fuzz \
  -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only" -DBLD_SANITIZE=fuzzer-no-link,address,undefined
cmake --build "$build" --target fuzz_readers -j "$(nproc)"

cd "$build"
mkdir -p corpus/fatbin
cp -r "$top"/tests/fuzz/seeds/* corpus
cp "$top"/specs/*.spec corpus/spec
# A container with one entry of machine code for sm_80.
{
  printf '\x50\xed\x55\xba\1\0\x10\0\x50\0\0\0\0\0\0\0\2\0\1\1\x40\0\0\0\x10'
  head -c 19 /dev/zero
  printf '\x50'
  head -c 35 /dev/zero
  printf '\177ELF.text.kernel'
} >corpus/fatbin/cubin

for reader in "${readers[@]}"; do
  options=(-max_total_time="$seconds" -max_len=4096 -timeout=60 -print_funcs=0 -artifact_prefix="$reader-")
  [[ $reader != spec && $reader != expression ]] || options+=(-dict="$top/tests/fuzz/spec.dict")
  BLD_FUZZ=$reader tests/fuzz/fuzz_readers "${options[@]}" "corpus/$reader"
done
