# shellcheck shell=bash
# Installs the linters, and the test tools that ./bootstrap leaves to the user.

apt-get update -qq || true
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
  git clang-format clang-tidy shellcheck python3-flake8 python3-mypy python3-jsonschema \
  faketime slurmctld slurmd slurm-client munge iproute2 \
  g++-aarch64-linux-gnu hipcc clang-19 lld-19 clang-tools-19 \
  chromium chromium-driver python3-selenium fonts-dejavu-core >/dev/null

# Only the schemas in this package are used.
export BLD_CYCLONEDX=$PWD/build/tools/cyclonedx
[ -d "$BLD_CYCLONEDX" ] || micromamba create -q -y -p "$BLD_CYCLONEDX" -c conda-forge --no-deps cyclonedx-python-lib

# Unpacked, since Debian's Lmod conflicts with Environment Modules, and the tests use both.
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
  lua5.3 lua-filesystem lua-json lua-posix lua-term tcl >/dev/null
if [ ! -d /opt/lmod-deb ]; then
  (cd "$(mktemp -d)" && apt-get download -qq lmod && dpkg -x lmod_*.deb /opt/lmod-deb)
fi
LMOD_CMD=$(echo /opt/lmod-deb/usr/share/lmod/[0-9]*/libexec/lmod)
export LMOD_CMD

# The S3 server for the tests of the binary cache.
[ -d build/tools/minio ] || micromamba create -q -y -p "$PWD/build/tools/minio" -c conda-forge minio-server
export PATH=$PATH:$PWD/build/tools/minio/bin

# The oracle for the reader of device code. A CUDA toolkit may lack it.
[ -d build/tools/cuobjdump ] || micromamba create -q -y -p "$PWD/build/tools/cuobjdump" -c conda-forge cuda-cuobjdump
export PATH=$PATH:$PWD/build/tools/cuobjdump/bin

# A forge for the tests of the bot, and the checker of its example workflow.
[ -d build/tools/forge ] || micromamba create -q -y -p "$PWD/build/tools/forge" -c conda-forge --no-deps gitea actionlint
export PATH=$PATH:$PWD/build/tools/forge/bin

# Newer than Debian's. ninja and make have other forms of the jobserver, and CMake refuses old projects.
export BLD_NEWER_TOOLS=$PWD/build/tools/newer
for tool in ninja=1.13 make=4.4 cmake=4; do
  [ -d "$BLD_NEWER_TOOLS/${tool%=*}" ] || micromamba create -q -y -p "$BLD_NEWER_TOOLS/${tool%=*}" -c conda-forge "$tool"
done
