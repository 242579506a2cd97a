# shellcheck shell=bash disable=SC2154 # ./bootstrap sets $build and $manager.
# For ./bootstrap: the compiler and the libraries from conda-forge, which needs no root, and the portable archive.

# That of Enterprise Linux 8. bld then runs wherever glibc is no older.
oldest_glibc=${BLD_CONDA_GLIBC:-2.28}
machine=$(uname -m)
conda_platform=linux-${machine#x86_}
conda_packages=(
  "gxx_$conda_platform=15" "sysroot_$conda_platform=$oldest_glibc" cmake ninja pkg-config
  libcurl libarchive yaml-cpp fmt 'spdlog>=1.15' cli11 nlohmann_json openssl elfutils zstd zlib bzip2 xxhash
  zstd-static liblzma-static libopenssl-static
  bubblewrap patchelf skopeo
)
spare_programs=(bwrap patchelf skopeo)

# Each is a list of ADDRESS SHA256. An address that starts with pool/ is Debian's archive of the same commit.
declare -A micromamba_digests=(
  [linux-64]=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3
  [linux-aarch64]=9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7
)
micromamba_release=(
  "https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-$conda_platform"
  "${micromamba_digests[$conda_platform]:-}"
)
zydis_release=(
  https://github.com/zyantific/zydis/archive/refs/tags/v4.1.1.tar.gz
  45c6d4d499a1cc80780f7834747c637509777c01dca1e98c5e7c0bfaccdb1514
  pool/main/z/zydis/zydis_4.1.1.orig.tar.gz
  dcc31180a31e7f568d79d55f8181bd961981559a5666bf6fac43a69ad8b406bf
)
zycore_release=(
  https://github.com/zyantific/zycore-c/archive/refs/tags/v1.5.2.tar.gz
  943f91eb9ab2a8cc01ab9f8b785e769a273502071e0ee8011cdfcaad93947cec
  pool/main/z/zycore-c/zycore-c_1.5.2.orig.tar.gz
  828f2e2e502c4a339c53162b865afd13de80fdfa068a9ba18032e743243027ea
)

check_conda_platform() {
  local libc
  libc=$(getconf GNU_LIBC_VERSION 2>/dev/null) || libc="no glibc"
  [[ $machine =~ ^(x86_64|aarch64)$ && $libc == glibc* ]] && ! is_older "${libc#glibc }" "$oldest_glibc" && return
  stop "bld needs x86_64 or aarch64, and glibc $oldest_glibc or newer. This machine has $machine and $libc"
}

# packages_for_conda PREFIX: prints the host's packages that use_conda would miss.
packages_for_conda() {
  [ ! -f "$1/lib/libZydis.a" ] || return 0
  packages_for tar:tar:tar gzip:gzip:gzip
  has wget || packages_for curl:curl:curl
  [ "$manager" != apt-get ] || absent_from_apt ca-certificates
}

has_digest() { [ -f "$1" ] && [ "$(sha256sum <"$1")" = "$2  -" ]; }

# get ADDRESS FILE
get() {
  local mirror
  if [[ $1 == pool/* ]]; then
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | sed -n 1p)
    [ -n "$mirror" ] && /usr/lib/apt/apt-helper -qq -o APT::Sandbox::User=root download-file "$mirror$1" "$2"
  elif has curl; then
    curl -fsSL --connect-timeout 15 --speed-time 60 -o "$2" "$1"
  else
    wget -nv --tries 2 --timeout 30 -O "$2" "$1"
  fi
}

# download FILE ADDRESS SHA256...: takes the first address that gives its digest, unless FILE has one of them already.
download() {
  local file=$1 pins=("${@:2}") i address
  for ((i = 0; i < ${#pins[@]}; i += 2)); do
    ! has_digest "$file" "${pins[i + 1]}" || return 0
  done
  mkdir -p "${file%/*}"
  for ((i = 0; i < ${#pins[@]}; i += 2)); do
    address=${pins[i]}
    rm -f "$file"
    get "$address" "$file" >&2 || continue
    ! has_digest "$file" "${pins[i + 1]}" || return 0
    say "$address does not have the digest ${pins[i + 1]}, and is not used"
  done
  rm -f "$file"
  stop "a download failed. Get the file in another way, and run this again: curl -L -o $(printf %q "$file") ${pins[0]}"
}

# unpack_zydis FOLDER: conda-forge has no package of it.
unpack_zydis() {
  download "$1.tar.gz" "${zydis_release[@]}"
  download "${1%/*}/zycore.tar.gz" "${zycore_release[@]}"
  mkdir -p "$1/dependencies/zycore"
  tar -xf "$1.tar.gz" -C "$1" --strip-components=1 --no-same-owner
  tar -xf "${1%/*}/zycore.tar.gz" -C "$1/dependencies/zycore" --strip-components=1 --no-same-owner
}

# add_zydis PREFIX SOURCE
add_zydis() (
  cp -r "$2"/include/Zydis "$2"/dependencies/zycore/include/Zycore "$1/include/"
  mkdir -p "$1/zydis" && cd "$1/zydis" || exit
  "$1/bin/$machine-conda-linux-gnu-gcc" -O2 -fPIC -DZYDIS_STATIC_BUILD -I"$1/include" -I"$2/src" -c "$2"/src/*.c
  "$1/bin/$machine-conda-linux-gnu-ar" rcsD "$1/lib/libZydis.a" ./*.o
)

# create_conda_prefix PREFIX: the small downloads come first, so that a failed one wastes no large one.
create_conda_prefix() (
  local downloads=${1%/*}/downloads tool zydis
  zydis=$(realpath -m "${ZYDIS_SOURCE:-$downloads/zydis}")
  [ -n "${ZYDIS_SOURCE:-}" ] || unpack_zydis "$zydis"
  if [ ! -f "$zydis/include/Zydis/Disassembler.h" ] || [ ! -d "$zydis/dependencies/zycore/include" ]; then
    stop "ZYDIS_SOURCE must name the sources of Zydis 4, with those of Zycore in dependencies/zycore"
  fi
  if ! tool=$(command -v micromamba || command -v mamba || command -v conda || command -v "${MAMBA_EXE:-${CONDA_EXE:-}}"); then
    tool=$downloads/micromamba
    download "$tool" "${micromamba_release[@]}"
    chmod +x "$tool"
    export MAMBA_ROOT_PREFIX=$downloads/mamba
  fi
  say "installing a compiler and libraries from conda-forge into $1"
  "$tool" create -q -y -p "$1" --override-channels -c conda-forge "${conda_packages[@]}" >&2
  add_zydis "$1" "$zydis"
)

# use_conda PREFIX: installs them there, and has CMake take them.
use_conda() {
  [ -f "$1/lib/libZydis.a" ] || create_conda_prefix "$1"
  # An earlier attempt with the system's compiler leaves settings that CMake would keep.
  grep -qs '^BLD_PORTABLE:BOOL=ON' "$build/CMakeCache.txt" || rm -rf "$build/CMakeCache.txt" "$build/CMakeFiles"
  export PKG_CONFIG_LIBDIR=$1/lib/pkgconfig
  cmake=$1/bin/cmake
  # shellcheck disable=SC2034 # for ./bootstrap
  toolchain=(
    -G Ninja -DCMAKE_MAKE_PROGRAM="$1/bin/ninja" -DCMAKE_CXX_COMPILER="$1/bin/$machine-conda-linux-gnu-g++"
    -DCMAKE_PREFIX_PATH="$1" -DCMAKE_IGNORE_PREFIX_PATH="/usr;/usr/local;/" -DCMAKE_INSTALL_LIBDIR=lib -DBLD_PORTABLE=ON
    # The libraries need the newest libstdc++, which is there at run time. The compiler links with its own.
    '-DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined'
  )
}

# link_spare_programs PREFIX FOLDER
link_spare_programs() {
  mkdir -p "$2"
  for name in "${spare_programs[@]}"; do ln -sf "$1/bin/$name" "$2/"; done
}

# pack_portable PREFIX BUILD OUT
pack_portable() (
  local name file library
  name=$("$2/bld" --version | tr ' ' -)
  local top=$2/$name
  local own=$top/libexec/bld
  rm -rf "$top"
  "$cmake" --install "$2" --prefix "$top" --strip >/dev/null
  mkdir "$own/bin" "$own/lib"
  for file in "${spare_programs[@]}"; do cp -L "$1/bin/$file" "$own/bin/"; done
  for file in "$2/bld" "$1/bin/bwrap" "$1/bin/patchelf"; do
    ldd "$file" | sed -n 's/.* => \(.*\) (0x.*/\1/p' | while read -r library; do
      case $(realpath "$library") in "$(realpath "$1")"/*) cp -L "$library" "$own/lib/" ;; esac
    done
  done
  "$1/bin/$machine-conda-linux-gnu-strip" --strip-debug "$own"/lib/*
  # The second is where the bot puts its copy. An RPATH wins over LD_LIBRARY_PATH, which a loaded package sets.
  # shellcheck disable=SC2016
  {
    "$1/bin/patchelf" --force-rpath --set-rpath '$ORIGIN/../libexec/bld/lib:$ORIGIN/libexec/lib' "$top/bin/bld"
    "$1/bin/patchelf" --force-rpath --set-rpath '$ORIGIN/../lib' "$own/bin/bwrap" "$own/bin/patchelf"
    "$1/bin/patchelf" --force-rpath --set-rpath '$ORIGIN' "$own"/lib/*
    "$1/bin/patchelf" --remove-rpath "$own"/bld-*.so
  }
  # Whoever passes the archive on needs their licences.
  sed -n 's/^ *"\(fn\|license\)": "\(.*\)",*$/\2/p' "$1"/conda-meta/*.json | paste - - >"$top/share/doc/bld/conda-forge-packages.txt"
  tar -C "$2" --sort=name --owner=0 --group=0 --mode=go-w,a+rX -czf "$3/$name-linux-$machine.tar.gz" "$name"
  say "wrote $3/$name-linux-$machine.tar.gz"
)
