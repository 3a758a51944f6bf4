#!/usr/bin/env bash
# Installs ida-nmt into .venv, adapts t5-small to Django's French catalogs, and prints base against adapted.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/install.sh quickstart

cd recipes/quickstart
python - <<'PYTHON'
import shutil
from pathlib import Path

import django

package, folder = Path(django.__file__).parent, Path("data/django")
folder.mkdir(parents=True, exist_ok=True)
for catalog in package.glob("**/locale/fr/LC_MESSAGES/*.po"):
    shutil.copyfile(catalog, folder / f"{catalog.parents[3].name}-{catalog.name}")
PYTHON

ida-nmt filter
ida-nmt fisher
ida-nmt adapt
ida-nmt evaluate
