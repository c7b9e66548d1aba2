# Sourced by the scripts beside it. Makes .venv, with vpq and the given dependency groups in it.
repo=$(cd "$(dirname "$0")/.." && pwd)
venv=$repo/.venv

prepare_environment() {
    wanted="$repo $(cksum <"$repo/pyproject.toml")"
    if [ "$(cat "$venv/.wanted" 2>/dev/null)" != "$wanted" ] || ! "$venv/bin/python" -c ''; then
        echo "setting up $venv" >&2
        "${PYTHON:-python3}" -m venv --clear "$venv"
        "$venv/bin/python" -m pip install -qq 'pip>=25.1'
        "$venv/bin/python" -m pip install -qq --editable "$repo"
        echo "$wanted" >"$venv/.wanted"
    fi
    for group in "$@"; do
        if [ ! -e "$venv/.has-$group" ]; then
            "$venv/bin/python" -m pip install -qq --group "$repo/pyproject.toml:$group"
            touch "$venv/.has-$group"
        fi
    done
}
