#!/bin/sh
# Stands first on the PATH under the name of a program, and has that keep a record of each test that it runs.
# No failure stops the run, and recorded failures give the exit status 0, so that the commands after it run too.
name=${0##*/}
here=${0%/*}
hooks=${here%/*}

# The PATH without this folder, which build scripts would take for a change.
path=
IFS=:
set -f
for folder in $PATH; do
  [ "$folder" = "$here" ] || path=${path:+$path:}$folder
done
IFS='
'
real=$(PATH=$path command -v "$name") || exit 127

# A version manager's own shim can lead back here.
[ "${SOCRATIC_SHIM-}" != "$name $$" ] || PATH=$path exec "$real" "$@"
export SOCRATIC_SHIM="$name $$"

[ -n "${SOCRATIC_RECORDS-}" ] || exec "$real" "$@"
stem=$SOCRATIC_RECORDS/$name-$$

# Ends with 0 if the record has a line that matches, or only some tests were wanted.
finish() {
  [ -z "${SOCRATIC_NAMES-}" ] && ! grep -Eq "$2" "$1" 2>/dev/null && exit "$status"
  exit 0
}

# Runs the program, and keeps a copy of what it prints.
copying() {
  { "$real" "$@" 2>&1; echo $? >"$stem.status"; } | tee "$stem.log"
  read -r status <"$stem.status"
}

case $name in
  node) command=; for word; do [ "$word" != --test ] || command='test'; done ;;
  *) command=${1-} ;;
esac
case $name:${1-} in cargo:+*) command=${2-} ;; esac

case $name:$command in
  cargo:test | cargo:t | cargo:nextest | go:test | node:test) unset SOCRATIC_RECORDS ;;
  gradle:*) exec "$real" --init-script "$hooks/init.gradle" "$@" ;;
  cargo:* | go:* | node:*) [ "$name" = node ] || PATH=$path; exec "$real" "$@" ;;
  *) PYTHONPATH=$hooks${PYTHONPATH:+:$PYTHONPATH} exec "$real" "$@" ;;
esac
PATH=$path

# Drops the options that would stop the run early, or change the form of its output.
count=$# is_value='' separator=--
for word; do
  case $is_value$name:$word in
    value*) is_value= ;;
    node:--test-reporter | node:--test-reporter-destination) is_value=value ;;
    node:--test-reporter=* | node:--test-reporter-destination=* | go:-failfast | go:-json) ;;
    cargo:-q | cargo:--quiet | cargo:--no-fail-fast | cargo:--fail-fast | cargo:--nocapture | cargo:--no-capture) ;;
    cargo:--) separator=; set -- "$@" --no-fail-fast -- ;;
    *) set -- "$@" "$word" ;;
  esac
done
shift "$count"

# shellcheck disable=SC2086 # The names are split at line ends.
case $name:$command in
  go:test)
    shift
    copying test -json ${SOCRATIC_PATTERN:+"-run=$SOCRATIC_PATTERN"} "$@"
    finish "$stem.log" '"Action":"fail"'
    ;;
  cargo:nextest)
    printf "[profile.default.junit]\npath = '%s'\n" "$stem.xml" >"$stem.toml"
    case " $* " in *run*) ;; *) exec "$real" "$@" ;; esac
    for word; do
      shift
      set -- "$@" "$word"
      [ "$word" != run ] || set -- "$@" --tool-config-file "socratic:$stem.toml"
    done
    "$real" "$@" ${separator:+--no-fail-fast} $separator ${SOCRATIC_NAMES-}
    status=$?
    finish "$stem.xml" '<(failure|error)[ >]'
    ;;
  cargo:*)
    CARGO_TERM_QUIET=false CARGO_TERM_COLOR=never
    export CARGO_TERM_QUIET CARGO_TERM_COLOR
    copying "$@" ${separator:+--no-fail-fast} $separator ${SOCRATIC_NAMES-}
    finish "$stem.log" '^test result: FAILED'
    ;;
  node:test)
    "$real" --test-reporter=spec --test-reporter-destination=stdout \
      "--test-reporter=$hooks/node-reporter.mjs" "--test-reporter-destination=$stem.jsonl" \
      ${SOCRATIC_PATTERN:+"--test-name-pattern=/$SOCRATIC_PATTERN/"} "$@"
    status=$?
    finish "$stem.jsonl" '"outcome":"(failed|broken)"'
    ;;
esac
