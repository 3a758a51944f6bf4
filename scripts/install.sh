# Sourced from the repository's root: installs ida-nmt with the extra named in $1 into .venv, and activates it.
[ -d .venv ] || python3 -m venv .venv
source .venv/bin/activate
pip install --quiet --no-compile --constraint constraints.txt --editable ".[$1]"
