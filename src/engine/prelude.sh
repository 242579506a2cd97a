# shellcheck shell=bash
# What %setup, %patch and ## SED expand to, and the watch on other edits in place. Every section loads this first.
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

# bld_drop_archives TREE: find_package fails if a file that the package's CMake config names is gone, so those stay.
bld_drop_archives() (
  { set +x; } 2>/dev/null
  rm -f -- "$1"/lib/*.la
  for archive in "$1"/lib/*.a; do
    [[ -e $archive || -L $archive ]] || continue
    command -p grep -rqF --include='*.cmake' -- "/lib/${archive##*/}\"" "$1" || rm -f -- "$archive"
  done
)

# bld_look LABEL: records the identity and checksum of each file of the build that is newer than the last look.
bld_look() {
  local since=0
  [[ ! -s $BLD_EDITS.time ]] || read -r since <"$BLD_EDITS.time"
  printf '%(%s)T\n' -1 >|"$BLD_EDITS.time"
  echo "$1"
  command -p find "$BLD_BUILD_FOLDER" -type f -newerct "@$((since - 1))" -printf 'file %i:%C@ %p\n' -exec cksum {} + || :
} >>"$BLD_EDITS"

# bld_watch_edits LINE LAST_WORD, before each command: looks at the files before and after one that may edit them.
# The open look is kept in a file, since that command may be the last of a subshell.
bld_watch_edits() {
  local depth
  if [[ -s $BLD_EDITS.open ]]; then
    read -r depth <"$BLD_EDITS.open"
    ((BASH_SUBSHELL <= depth)) || return 0
    : >|"$BLD_EDITS.open"
    bld_look after
  fi
  [[ ${BASH_SOURCE[1]-} == "$0" && " $BASH_COMMAND" == *[\ /]@(sed|perl)[[:space:]]*-*i* ]] || return 0
  # Each look walks the tree, so a long loop is let go.
  if ((++bld_looks[$1] > 25)); then
    echo "unseen $1" >>"$BLD_EDITS"
  else
    bld_look "before $1"
    echo "$BASH_SUBSHELL" >|"$BLD_EDITS.open"
  fi
}

# A configure script takes its own flags only if CFLAGS is unset, which it never is here.
bld_follow_configure() {
  [[ $BLD_DEFAULT_FLAGS && -f configure ]] || return 0
  local name own
  for name in CFLAGS CXXFLAGS FFLAGS FCFLAGS; do
    own=$(grep -E -A1 "\\\$\\{$name:?[-=]|-z \"?\\\$\\{?$name|ac_test_$name.*!=" configure |
      grep -oE "\\b$name:?[-=][^;}]*-O(3|fast)\\b" | head -n 1)
    [[ -z $own ]] || export "$name=${!name/"${BLD_DEFAULT_FLAGS%% *}"/-O${own##*-O}}"
  done
}

# pipefail alone would turn `if program | grep -q bad` round whenever grep leaves first and SIGPIPE ends the program.
# So it is off for a pipe with such a reader, whose statuses are judged here once it has ended.
# bld_watch_pipes STATUSES LAST_WORD, before each command. A regular expression would overwrite BASH_REMATCH.
bld_watch_pipes() {
  [[ $BASH_COMMAND != set\ *pipefail* ]] || bld_before_pipe=
  if [[ $bld_before_pipe && $bld_before_pipe != "$*" ]]; then
    bld_before_pipe=
    set -o pipefail
    [[ ($- != *e* && $BASH_SUBSHELL == 0) || $1 != *\ 0 || " $1" == +(\ 0|\ 141) ]] || exit 1
  fi
  [[ -o pipefail && /${BASH_COMMAND%% *} == */@(?([ef])grep|head|sed|?([gm])awk|cmp|read) ]] || return 0
  bld_before_pipe=$*
  set +o pipefail
  # A subshell may end with the pipe, and then needs a further command.
  [[ $BASH_SUBSHELL == 0 || $(trap -p EXIT) ]] || trap '{ :; } 2>/dev/null' EXIT
}

# bld_begin SECTION
bld_begin() {
  # With a trap there, BASH_COMMAND names subshells too.
  trap '#' ERR
  [[ $1 != build ]] || bld_follow_configure
  if [[ $BLD_EDITS ]]; then
    bld_looks=()
    set -T
    trap '{ bld_watch_edits "$LINENO" "$_"; } 2>/dev/null' DEBUG
  fi
  [[ $1 == check ]] || return 0
  set -T -o pipefail
  trap '{ bld_watch_pipes "${PIPESTATUS[*]}" "$_"; } 2>/dev/null' DEBUG RETURN
}

# bld_end STATUS, with the last command as input. As a last line, `[ -d x ] && ...` is a choice and no failure.
bld_end() {
  local last
  read -r last
  [[ $1 == 0 || $last =~ ^(\[\[?|test|\(\()[[:space:]] ]] && return
  echo "bld: the last command ended with status $1: $last" >&9
  exit "$1"
}
