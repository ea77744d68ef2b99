# Python and programs only. The Python dependencies are in pyproject.toml; `make` installs both into .venv.
name: wikibench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - uv
  - git
  - ripgrep
