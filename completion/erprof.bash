# Bash completion for collect, analyze, analyze-mpi and hwctable.
#
# Options, commands and counters are asked of the installed programs. Names
# from tables and experiments are anybody's text, so none goes to `compgen -W`,
# which would expand it.
#
# shellcheck disable=SC2154 # _init_completion sets cur, words and cword.

# Runs one of our programs from where the command being completed is.
_erprof_run() {
  local command=${words[0]/#\~\//$HOME/} folder=
  [[ $command != */* ]] || folder=${command%/*}/
  DEBUGINFOD_URLS='' timeout 5 "$folder$1" "${@:2}" 2>/dev/null </dev/null
}

# usage: _erprof_offer [KEPT]
# Offers the lines of standard input that go on from KEPT, the start of the word.
_erprof_offer() {
  local kept=${1-} line
  # Bash replaces only what follows the last of these characters.
  local breaks=${COMP_WORDBREAKS//[^:=]/}
  local settled=${cur%"${cur##*["$breaks"]}"}
  while IFS= read -r line; do
    [[ $line && $kept$line == "$cur"* ]] || continue
    line=$kept$line
    printf -v line %q "${line:${#settled}}"
    COMPREPLY+=("${line//\\,/,}")
  done
}

_erprof_offer_words() {
  _erprof_offer < <(printf '%s\n' "$@")
}

# The words in small letters of a usage such as "on|sample[=BYTES]|MS".
_erprof_offer_choices() {
  _erprof_offer < <(tr '|' '\n' <<<"$1" | sed -nE 's/^\[?([a-z]+).*/\1/p')
}

# usage: _erprof_offer_item SEPARATOR
# For the last item of a list, which may go on.
_erprof_offer_item() {
  _erprof_offer "${cur%"${cur##*"$1"}"}"
  compopt -o nospace
}

_erprof_counters() {
  _erprof_run hwctable list "$@" | awk '/^    [^ ]+  / && !/  not on this CPU/ { print $1 }'
}

_erprof_studies() {
  _erprof_run hwctable studies "$@" | awk '/^  [^ ]/ { print $1 } /^The name / { print $3 }'
}

_erprof_cpus() {
  _erprof_run hwctable cpus | awk '{ print $1 }'
}

# Lines of "OPTION ARGUMENT...".
_erprof_usages() {
  _erprof_run "$1" --help | sed -nE 's/^  (-[^ ]+( [^ ]*[[:upper:]|][^ ]*)*).*/\1/p'
}

# An experiment is a directory, but is complete without its slash.
_erprof_inputs() {
  _filedir
  if [[ ${#COMPREPLY[@]} -gt 0 && ${COMPREPLY[0]} == *.er &&
    $(printf '%s\n' "${COMPREPLY[@]}" | sort -u) == "${COMPREPLY[0]}" ]]; then
    compopt +o filenames
    COMPREPLY=("$(printf %q "${COMPREPLY[0]}")")
    COMPREPLY[0]=${COMPREPLY[0]/#\\\~/\~}
  fi
}

_erprof_collect_value() {
  case $1 in
    -h)
      local rates=auto
      [[ $cur != *,* ]] || rates=$'on\nhi\nlo'
      _erprof_offer_item , < <(_erprof_counters && echo "$rates")
      ;;
    --study) _erprof_offer_item , < <(_erprof_studies && printf '%s\n' all list) ;;
    --pid) _pids ;;
    -y | -l) _signals ;;
    -o | -O) _erprof_inputs ;;
    -d) _filedir -d ;;
    -g) _filedir erg ;;
    *) _erprof_offer_choices "$2" ;;
  esac
}

_erprof_collect() {
  local cur prev words cword
  _init_completion -n := || return
  local -A takes=([-P]=PID [-A]='on|off' [-j]='on|off')
  local options=() option value i
  while read -r option value _; do
    options+=("$option")
    takes[$option]=$value
  done < <(_erprof_usages collect)

  for ((i = 1; i < cword; i++)); do
    [[ ${words[i]} == -?* && ${words[i]} != -- ]] || break
    [[ ${takes[${words[i]}]-} ]] || continue
    if ((++i == cword)); then
      _erprof_collect_value "$prev" "${takes[$prev]}"
      return
    fi
  done
  if ((i == cword)) && [[ $cur == -* ]]; then
    _erprof_offer_words "${options[@]}"
    return
  fi
  [[ ${words[i]} != -- ]] || ((i++))

  # The program completes its own arguments. Bash has split words at : and =.
  local before offset=0
  printf -v before %s "${words[@]:0:i}"
  for ((value = 0; value < ${#before}; offset++)); do
    ((value += ${#COMP_WORDS[offset]}))
  done
  _command_offset "$offset"
}

# Runs analyze's commands on the inputs that the line names.
_erprof_ask_inputs() {
  ((${#inputs[@]})) && _erprof_run analyze -limit 0 "$@" -- "${inputs[@]}"
}

# usage: _erprof_column NUMBER REPORT
_erprof_column() {
  _erprof_ask_inputs -printmode csv "$2" | sed '1d; s/"//g' | cut -d, -f"$1"
}

_erprof_metrics() {
  local names
  names=$(_erprof_column 1 -metric_list)
  printf '%s\n' "${names:-$'totalcpu\nuser\nsystem\nsamples'}" all hwc name size address
}

# Each item is like "ie.%totalcpu".
_erprof_offer_metric() {
  local item=${cur##*:} prefix=
  [[ ! $item =~ ^-?[eia]+[.+%!]+|^- ]] || prefix=${BASH_REMATCH[0]}
  _erprof_offer "${cur%"$item"}$prefix" < <(_erprof_metrics)
}

_erprof_functions() {
  _erprof_ask_inputs -name short -export folded - | sed 's/ [0-9]*$//' | tr ';' '\n' | sort -u
}

# usage: _erprof_analyze_value COMMAND ARGUMENT
_erprof_analyze_value() {
  case $1:$2 in
    -compare:*) _erprof_offer_words on off delta ratio ;;
    -printmode:*) _erprof_offer_words text csv json html ;;
    -name:*) _erprof_offer_words {long,short,mangled}{,:soname} ;;
    -study:*) _erprof_offer_item , < <(_erprof_studies && printf '%s\n' all list) ;;
    -cpu:*) _erprof_offer < <(_erprof_cpus) ;;
    -indxobj:*) _erprof_offer < <(_erprof_column 1 -indxobj_list) ;;
    *:FORMAT) _erprof_offer_words html svg folded pprof firefox callgrind ;;
    *:METRIC*) _erprof_offer_metric ;;
    *:FUNCTION* | *:REGEX) _erprof_offer < <(_erprof_functions) ;;
    *:OBJECTS) _erprof_offer_item , < <(echo all && _erprof_column 2 -object_list) ;;
    *:INPUT) _erprof_inputs ;;
    *:FILE) _filedir ;;
    *:DIR* | *:OLD | *:NEW) _filedir -d ;;
    *) _erprof_offer_choices "$2" ;;
  esac
}

_erprof_analyze() {
  local cur prev words cword
  _init_completion -n := || return
  local -A takes=()
  local command arguments
  while read -r command arguments; do
    takes[$command]=$arguments
  done < <(_erprof_usages analyze)

  # `wanted` holds the arguments that the latest command still needs.
  local inputs=() wanted=() asked=() word i
  for ((i = 1; i < ${#words[@]}; i++)); do
    word=${words[i]/#\~\//$HOME/}
    if ((${#wanted[@]})) && [[ ${wanted[0]} != \[* ]]; then
      ((i != cword)) || asked=("$command" "${wanted[0]}")
      wanted=("${wanted[@]:1}")
    elif [[ $word == -?* ]]; then
      command=-${word##*([-])}
      read -ra wanted <<<"${takes[$command]-}"
    else
      [[ $i != "$cword" || ${wanted[0]-} != *\|* ]] || asked=("$command" "${wanted[0]}")
      wanted=()
      word=${word//[\\\"\']/}
      [[ $i == "$cword" || ! -e $word ]] || inputs+=("$word")
    fi
  done

  if ((${#asked[@]})) && [[ $cur != -* || ${asked[1]} != \[* ]]; then
    _erprof_analyze_value "${asked[@]}"
  elif [[ $cur == -* ]]; then
    _erprof_offer_words "${!takes[@]}" --help --version
  else
    _erprof_inputs
  fi
}

_erprof_hwctable() {
  local cur prev words cword
  _init_completion -n := || return
  local command='' whose=() i
  for ((i = 1; i < cword; i++)); do
    case ${words[i]} in
      --cpu | --table) whose=("${words[i]}" "${words[++i]/#\~\//$HOME/}") ;;
      --from | -o | --output) ((i++)) ;;
      -*) ;;
      *) command=${command:-${words[i]}} ;;
    esac
  done

  case $prev:$command:$cur in
    --cpu:*) _erprof_offer < <(_erprof_cpus) ;;
    --from:*) _filedir json && _erprof_offer_words sysfs libpfm4 ;;
    --table:* | --output:* | -o:*) _filedir table ;;
    *:build:*) _erprof_offer_words --cpu --from -o --install ;;
    *:-*) _erprof_offer_words --cpu --table --help --version ;;
    *:list:* | *:encode:*) _erprof_offer < <(_erprof_counters "${whose[@]}") ;;
    *:studies:*) _erprof_offer < <(_erprof_studies "${whose[@]}") ;;
    *:check:*) _filedir table ;;
    *::*)
      _erprof_offer < <(_erprof_run hwctable --help | awk '/^  hwctable / { print $2 }' | sort -u)
      ;;
  esac
}

complete -F _erprof_collect collect
complete -F _erprof_analyze analyze analyze-mpi
complete -F _erprof_hwctable hwctable
