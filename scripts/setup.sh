#!/bin/sh
# Usage: setup.sh FOLDER EXTRAS. Builds or updates a Python environment with this checkout installed in it.
set -eu
target=$PWD/$1
has() { command -v "$1" >/dev/null 2>&1; }
conda=$(for tool in micromamba mamba conda; do has $tool && echo $tool && break; done || true)

if [ -d "$target/conda-meta" ] && [ -n "$conda" ] && [ environment.yml -nt "$target/conda-meta/history" ]; then
    "$conda" env update --quiet --prefix "$target" --file environment.yml $([ "$conda" = conda ] || echo --yes)
elif [ ! -x "$target/bin/python" ]; then
    rm -rf "$target"
    if [ -n "$conda" ]; then
        "$conda" env create --yes --quiet --prefix "$target" --file environment.yml
    elif has uv; then
        uv venv --quiet --python '>=3.12' "$target"
    else
        for python in python3.12 python3.13 python3.14 python3; do
            if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null; then
                "$python" -m venv "$target"
                break
            fi
        done
    fi
fi
if [ ! -x "$target/bin/python" ]; then
    echo "WikiBench needs Python 3.12 or newer, or one of micromamba, mamba, conda and uv to fetch it." >&2
    exit 2
fi

PATH=$target/bin:$PATH
if has uv; then
    # uv does not read pip's variable, and a user who set it expects it to hold.
    [ -z "${PIP_INDEX_URL:-}" ] || export UV_DEFAULT_INDEX="${UV_DEFAULT_INDEX:-$PIP_INDEX_URL}"
    uv pip install --quiet --compile-bytecode --python "$target/bin/python" --editable ".[$2]"
else
    python -m pip install --quiet --editable ".[$2]"
fi
