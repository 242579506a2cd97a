# shellcheck shell=bash
# Installs the linters, and the test tools that ./bootstrap leaves to the user.

apt-get update -qq || true
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
  git clang-format clang-tidy shellcheck python3-flake8 python3-mypy python3-jsonschema \
  faketime >/dev/null

# Only the schemas in this package are used.
export BLD_CYCLONEDX=$PWD/build/tools/cyclonedx
[ -d "$BLD_CYCLONEDX" ] || micromamba create -q -y -p "$BLD_CYCLONEDX" -c conda-forge --no-deps cyclonedx-python-lib
