#!/usr/bin/env bash
# Installs the last commit as a wheel, and from its git URL, into new environments outside the checkout.
# Each then runs the main job on t5-small.
set -euo pipefail
repository=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone --quiet "$repository" "$work/clone"
python3 -m pip wheel --quiet --no-deps --wheel-dir "$work" "$work/clone"

for package in "$work"/ida_nmt-*.whl "git+file://$repository"; do
    cd "$(mktemp -d -p "$work")"
    python3 -m venv venv
    source venv/bin/activate
    pip install --quiet --no-compile --constraint ../clone/constraints.txt "$package"
    test -f venv/lib/*/site-packages/ida_nmt/py.typed
    ida-nmt --version
    # With no generic data, the job also needs the built-in sample.
    ida-nmt init --model google-t5/t5-small --source-lang en --target-lang fr \
        --domain sample=../clone/recipes/quickstart/generic
    ida-nmt fisher --steps 2
    ida-nmt adapt --max-steps 4 --batch-tokens 256 --max-forgetting off
    ida-nmt evaluate --beam-size 1
    ida-nmt export --format ctranslate2 --output served
    echo "Save the file." | ida-nmt translate --model served | grep fichier
    test -s runs/report.html
    deactivate
    echo "The main job runs from $package."
done
