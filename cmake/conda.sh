# shellcheck shell=bash
# For ./bootstrap: the compiler and the libraries from conda-forge, which needs no root, and the portable archive.

# glibc 2.28 is that of Enterprise Linux 8.
conda_packages=(
  gxx_linux-64=13 sysroot_linux-64=2.28 cmake ninja pkg-config
  libcurl libarchive yaml-cpp fmt 'spdlog>=1.15' cli11 nlohmann_json openssl elfutils zstd zlib bzip2 xxhash
  zstd-static liblzma-static libopenssl-static
  bubblewrap patchelf skopeo
)
spare_programs=(bwrap patchelf skopeo)

# zydis_from_apt FOLDER: its source package and the headers of Zycore, through an index of our own.
zydis_from_apt() (
  cd "$1" && mkdir -p lists/partial none dependencies
  apt-get update --print-uris | sed -n "s|^'\(.*\)/dists/\([^/]*\)/InRelease'.*|deb-src \1 \2 main universe\ndeb \1 \2 main universe|p" >sources.list
  local apt=(apt-get -qq -o "Dir::State::Lists=$1/lists" -o "Dir::Etc::SourceList=$1/sources.list"
    -o "Dir::Etc::SourceParts=$1/none" -o "Dir::Cache=$1/none")
  "${apt[@]}" update >/dev/null 2>&1 || true
  { "${apt[@]}" source --download-only zydis && "${apt[@]}" download libzycore-dev; } >/dev/null 2>&1 || return
  tar -xf zydis_*.orig.tar.* --strip-components=1
  dpkg-deb -x libzycore-dev_*.deb zycore
  rm -rf dependencies/zycore && mv zycore/usr dependencies/zycore
)

# add_zydis PREFIX: conda-forge has no package of it.
add_zydis() (
  local source=${ZYDIS_SOURCE:-$1/zydis} work=$1/zydis
  rm -rf "$work" && mkdir -p "$work/objects"
  if [ -z "${ZYDIS_SOURCE:-}" ] && ! { command -v apt-get >/dev/null && zydis_from_apt "$work"; }; then
    say "set ZYDIS_SOURCE to the sources of Zydis 4.0 or 4.1, with those of Zycore in dependencies/zycore"
    exit 1
  fi
  source=$(cd "$source" && pwd)
  cp -r "$source"/include/Zydis "$source"/dependencies/zycore/include/Zycore "$1/include/"
  cd "$work/objects" || exit
  "$1/bin/x86_64-conda-linux-gnu-gcc" -O2 -fPIC -DZYDIS_STATIC_BUILD -I"$1/include" -I"$source/src" -c "$source"/src/*.c
  "$1/bin/x86_64-conda-linux-gnu-ar" rcsD "$1/lib/libZydis.a" ./*.o
)

# use_conda PREFIX: installs them there, and has CMake take them.
use_conda() {
  local tool
  if [ ! -f "$1/lib/libZydis.a" ]; then
    if ! tool=$(command -v micromamba || command -v mamba || command -v conda) && ! tool=$(command -v "${MAMBA_EXE:-${CONDA_EXE:-}}"); then
      say "this needs micromamba, mamba or conda in PATH"
      exit 1
    fi
    say "installing a compiler and libraries from conda-forge into $1"
    "$tool" create -q -y -p "$1" --override-channels -c conda-forge "${conda_packages[@]}" >&2
    add_zydis "$1"
  fi
  export PKG_CONFIG_LIBDIR=$1/lib/pkgconfig
  cmake=$1/bin/cmake
  # shellcheck disable=SC2034 # for ./bootstrap
  toolchain=(
    -G Ninja -DCMAKE_MAKE_PROGRAM="$1/bin/ninja" -DCMAKE_CXX_COMPILER="$1/bin/x86_64-conda-linux-gnu-g++"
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
  "$1/bin/x86_64-conda-linux-gnu-strip" --strip-debug "$own"/lib/*
  # The second is where the bot puts its copy. An RPATH wins over LD_LIBRARY_PATH, which a loaded package sets.
  # shellcheck disable=SC2016
  {
    "$1/bin/patchelf" --force-rpath --set-rpath '$ORIGIN/../libexec/bld/lib:$ORIGIN/libexec/lib' "$top/bin/bld"
    "$1/bin/patchelf" --force-rpath --set-rpath '$ORIGIN/../lib' "$own/bin/bwrap" "$own/bin/patchelf"
    "$1/bin/patchelf" --force-rpath --set-rpath '$ORIGIN' "$own"/lib/*
    "$1/bin/patchelf" --remove-rpath "$own/bld-trap.so"
  }
  # Whoever passes the archive on needs their licences.
  sed -n 's/^ *"\(fn\|license\)": "\(.*\)",*$/\2/p' "$1"/conda-meta/*.json | paste - - >"$top/share/doc/bld/conda-forge-packages.txt"
  tar -C "$2" --sort=name --owner=0 --group=0 --mode=go-w,a+rX -czf "$3/$name-linux-x86_64.tar.gz" "$name"
  say "wrote $3/$name-linux-x86_64.tar.gz"
)
