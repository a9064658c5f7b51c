#!/usr/bin/env bash
# `npm test`: brings the checkout up to date, then runs vitest once.
set -euo pipefail

cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."
# Debian keeps mosquitto off an ordinary user's PATH.
export PATH=$PATH:/usr/sbin
deploy/set-up.sh --tests
exec node_modules/.bin/vitest run "$@"
