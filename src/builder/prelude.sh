# shellcheck shell=bash
# What %setup, %patch and ## SED expand to. Every section loads this first.
# Each body is a subshell, so that its options and variables stay its own and its trace stays out of the log.

# bld_unpack N
bld_unpack() (
  { set +x; } 2>/dev/null
  cp -a --reflink=auto -- "$BLD_UNPACKED/$1/." .
)

# bld_patch FILE [OPTION...]
bld_patch() (
  { set +x; } 2>/dev/null
  set -o pipefail
  file=$1
  shift
  case $file in
    *.gz) reader=(gzip -dc) ;;
    *.bz2) reader=(bzip2 -dc) ;;
    *.xz) reader=(xz -dc) ;;
    *.zst) reader=(zstd -dc) ;;
    *) reader=(cat) ;;
  esac
  "${reader[@]}" <"$file" | patch --force --no-backup-if-mismatch --fuzz=0 "$@"
)

# bld_sed PLACE GLOB EXPRESSION
bld_sed() (
  { set +x; } 2>/dev/null
  shopt -s globstar nullglob
  IFS=
  edited=$(mktemp) || exit
  trap 'rm -f -- "$edited"' EXIT
  matched=0 changed=0
  for file in $2; do
    [ -f "$file" ] || continue
    matched=$((matched + 1))
    if ! command sed -e "$3" <"$file" >"$edited"; then
      echo "$1: error: sed does not take the expression $3" >&2
      exit 1
    fi
    # An untouched file keeps its time, or make would generate it again.
    cmp -s -- "$file" "$edited" && continue
    command sed -i --follow-symlinks -e "$3" -- "$file" || exit
    changed=$((changed + 1))
    echo "edited $file"
  done
  [ "$changed" -gt 0 ] && exit 0
  echo "$1: error: ## SED changed no file: $2 matches $matched, and the expression is $3" >&2
  echo "hint: the sources may no longer hold what it looks for; mend the line or remove it" >&2
  exit 1
)

# bld_serve URL FILE: the section's curl and wget get FILE for URL.
bld_serve() {
  declare -gA bld_downloads
  bld_downloads[$1]=$2
  # shellcheck disable=SC2317
  curl() { bld_download curl "$@"; } && wget() { bld_download wget "$@"; }
}

# bld_download PROGRAM ARGUMENT...
bld_download() (
  { set +x; } 2>/dev/null
  program=$1 letter=o named='' url='' output=''
  [[ $program == curl ]] || letter=O named=1
  command=("$@")
  while shift && (($#)); do
    case $1 in
      --output | --output-document) shift && output=$1 ;;
      --remote-name) named=1 ;;
      --*) ;;
      -*"$letter"*)
        output=${1#*"$letter"}
        [[ $output ]] || { shift && output=$1; }
        ;;
      -*O*) named=1 ;;
      *://*) url=$1 ;;
    esac
  done
  [[ $url && ${bld_downloads[$url]} ]] || exec "${command[@]}"
  [[ $output || ! $named ]] || output=${url##*/}
  [[ $output == '' || $output == - ]] || exec >"$output"
  cat -- "${bld_downloads[$url]}"
)

# bld_drop_archives TREE: removes each static library that a shared one can replace, or all of them, as cmsBuild does.
# find_package fails if a file that the package's CMake config names is gone, so those stay.
bld_drop_archives() (
  { set +x; } 2>/dev/null
  rm -f -- "$1"/lib/*.la
  for archive in "$1"/lib/*.a; do
    [[ $BLD_AS_CMSBUILD || -e ${archive%.a}.so ]] || continue
    command -p grep -rqF --include='*.cmake' -- "/lib/${archive##*/}\"" "$1" || rm -f -- "$archive"
  done
  for archive in "$1"/lib/*.a; do [[ -e $archive ]] || rm -f -- "$archive"; done
)

# bld_end STATUS, with the last command as input. As a last line, `[ -d x ] && ...` is a choice and no failure.
bld_end() {
  local last
  read -r last
  [[ $1 == 0 || $last =~ ^(\[\[?|test|\(\()[[:space:]] ]] && return
  echo "bld: the last command ended with status $1: $last" >&9
  exit "$1"
}
