#!/usr/bin/env bash
# Links the henad that runs the workflow into the environment. Another version could key the runs differently.
set -euo pipefail

ln -s "$HENAD_PACKAGE" "$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/henad"
