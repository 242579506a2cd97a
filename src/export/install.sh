#!/bin/sh
# Written by 'bld export'. Makes a dev area from the bundle that it came with, and needs no root rights.

# These vouch for the installer and the index, and the index for every other file.
installer_sha256=@INSTALLER_SHA256@
index_sha256=@INDEX_SHA256@
url=@URL@

usage() {
  cat <<'END'
usage: install.sh [OPTION...] [TARGET]

Makes a dev area in the folder TARGET, by default ./dev-area.

  --from FOLDER|URL   where the bundle is; by default beside this script, or else at the URL of the export
  --force-relocation  also install packages whose built-in paths cannot all be changed
  --skip-host-check   also install packages that need a library which this machine lacks
END
}

fail() {
  printf 'error: %s\n' "$2" >&2
  [ $# -lt 3 ] || printf 'hint: %s\n' "$3" >&2
  exit "$1"
}

read_arguments() {
  target='' from='' force_relocation=no check_host=yes
  while [ $# -gt 0 ]; do
    case $1 in
      -h | --help) usage && exit ;;
      --from) [ $# -gt 1 ] || fail 2 "--from takes a folder or a URL"; from=$2; shift ;;
      --from=*) from=${1#*=} ;;
      --force-relocation) force_relocation=yes ;;
      --skip-host-check) check_host=no ;;
      '' | -*) fail 2 "'$1' is no option and no folder" "see install.sh --help" ;;
      *) [ -z "$target" ] || fail 2 "there is more than one TARGET: '$target' and '$1'"; target=$1 ;;
    esac
    shift
  done
}

find_bundle() {
  if [ -z "$from" ] && [ -f "$0" ]; then
    beside=$(dirname -- "$(readlink -f -- "$0")")
    [ ! -f "$beside/bundle/index.json" ] || from=$beside
  fi
  from=${from:-$url}
  [ -n "$from" ] || fail 2 "there is no bundle beside this script" "say where it is: install.sh --from FOLDER|URL"
  from=${from%/install.sh}
  from=${from%/}/bundle
  # The words before FILE URL. Empty for a folder.
  download=
  case $from in
    file://*) from=${from#file://} ;;
    http://* | https://*)
      if command -v curl >/dev/null; then
        download='curl -fsSLg --netrc-optional --retry 2 --connect-timeout 15 --speed-limit 1000 --speed-time 60 -o'
      elif command -v wget >/dev/null; then
        download='wget -q -T 60 -O'
      else
        fail 1 "a download needs curl or wget" "copy install.sh and the folder 'bundle' to this machine"
      fi
      ;;
  esac
}

main() {
  set -eu
  read_arguments "$@"
  [ "$(uname -sm)" = "Linux @MACHINE@" ] || fail 1 "this bundle is for Linux on @MACHINE@"
  find_bundle

  # A copy, since a bundle may have lost its file modes on the way.
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  trap 'exit 1' HUP INT TERM
  installer=$scratch/installer
  if [ -n "$download" ]; then
    $download "$installer" "$from/installer" || fail 1 "cannot download the bundle's installer"
  else
    cp -- "$from/installer" "$installer" || fail 1 "cannot read the bundle's installer"
  fi
  digest=$(sha256sum <"$installer")
  [ "${digest%% *}" = "$installer_sha256" ] ||
    fail 1 "the digest of bundle/installer differs: it is damaged, or from another export" "get the bundle again"
  chmod 700 "$installer"
  [ -x "$installer" ] || fail 1 "no program may run in $scratch" "set TMPDIR to another folder"
  "$installer" "$from" "$download" "$index_sha256" "${target:-dev-area}" "$force_relocation" "$check_host"
}

# Last, so that a script that was cut short does nothing.
main "$@"
