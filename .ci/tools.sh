# shellcheck shell=bash
# Installs the linters, and the test tools that ./bootstrap leaves to the user.

apt-get update -qq || true
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
  git clang-format clang-tidy shellcheck python3-flake8 python3-mypy >/dev/null
