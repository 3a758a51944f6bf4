#!/usr/bin/env bash
# Tests against the real Sockeye 3 and Sockeye 2. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/install.sh dev
source scripts/install_peers.sh sockeye3 sockeye2
pytest tests/test_real_sockeye.py "$@"
