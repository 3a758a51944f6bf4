#!/usr/bin/env bash
# Installs the development tools into .venv, then runs lint, types and tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/install.sh dev

ruff check
ruff format --check
lint-imports
mypy
pytest "$@"
