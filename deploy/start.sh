#!/usr/bin/env bash
# `npm start`: `lookback run`, from the folder where it was typed.
set -euo pipefail

deploy=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
# npm moves to the top of the checkout, but relative paths are the user's.
cd "${INIT_CWD:-.}"
exec "$deploy/lookback.sh" run "$@"
