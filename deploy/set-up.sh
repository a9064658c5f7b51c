#!/usr/bin/env bash
# Brings the checkout up to date: system packages, npm packages, the addon and dist/.
# With --tests, also installs what the tests need. Prints nothing when there is nothing to do.
set -euo pipefail

# stdin and stdout belong to the command that runs next.
exec </dev/null >&2
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."
source deploy/system-packages.sh

readonly RUN_NEEDS=(
  "g++ command g++"
  "make command make"
  "python3 command python3"
  "pkg-config command pkg-config"
  "libgstreamer1.0-dev module gstreamer-1.0"
  "libgstreamer-plugins-base1.0-dev module gstreamer-app-1.0"
  "gstreamer1.0-plugins-base plugin playback"
  "gstreamer1.0-plugins-good plugin isomp4"
  "gstreamer1.0-plugins-bad plugin gdp"
  "gstreamer1.0-libav plugin libav"
  "gstreamer1.0-alsa plugin alsa"
  "mosquitto-clients command mosquitto_pub"
)
readonly TEST_NEEDS=(
  "gstreamer1.0-tools command gst-launch-1.0"
  "libgstrtspserver-1.0-dev module gstreamer-rtsp-server-1.0"
  "mosquitto command mosquitto"
)
# The folders that tsconfig.json includes.
readonly SOURCE_FOLDERS=(pipeline operators native models scripts)

check_node() {
  [[ $node_version =~ ^v([0-9]+)\.([0-9]+) ]] || fail "Cannot read the version of Node: $node_version"
  ((BASH_REMATCH[1] * 1000 + BASH_REMATCH[2] >= 20019)) || fail "Node 20.19 or later is needed; this is $node_version"
}

# Saves node-gyp a download, which a device without the internet could not make.
use_local_node_headers() {
  local prefix
  prefix=$(dirname "$(dirname "$(node -p process.execPath)")")
  if [[ -z ${npm_config_nodedir:-} && -e $prefix/include/node/common.gypi ]]; then
    export npm_config_nodedir=$prefix
  fi
}

# Hashes the names and contents of the files that `find` selects with these arguments. Unlike file
# times, that notices a deleted file and is not fooled by a change of branch or a wrong clock.
fingerprint() {
  {
    echo "$node_version $HOSTTYPE"
    find "$@" -print0 | LC_ALL=C sort -z | xargs -0r sha256sum
  } | sha256sum
}

# Runs a step unless its stamp holds this fingerprint. The stamp lies in the step's output and is
# written last, so a deleted, failed or interrupted build is done again.
refresh() {
  local stamp=$1/.lookback-stamp wanted=$2 step=$3
  if [[ -e $stamp && $(<"$stamp") == "$wanted" ]]; then return; fi
  rm -f "$stamp"
  "$step"
  echo "$wanted" >"$stamp"
}

install_modules() {
  say "Installing npm packages"
  use_local_node_headers
  # ONNX Runtime's CPU build ships in its package; its install step only downloads CUDA libraries.
  ONNXRUNTIME_NODE_INSTALL=skip JOBS=max npm ci --include=dev --no-audit --no-fund --loglevel=error ||
    fail "npm ci failed; the reason is above"
}

build_addon() {
  say "Building the native addon"
  use_local_node_headers
  local log
  log=$(node_modules/.bin/node-gyp rebuild --directory=native --jobs=max --loglevel=error 2>&1) ||
    fail "The native addon did not build:"$'\n'"$log"
}

compile_sources() {
  say "Compiling TypeScript"
  # tsc leaves behind the output of sources that are gone.
  rm -rf dist
  node_modules/.bin/tsc || fail "TypeScript did not compile; the errors are above"
}

needs=("${RUN_NEEDS[@]}")
case ${1:-} in
  "") ;;
  --tests) needs+=("${TEST_NEEDS[@]}") ;;
  *)
    say "Usage: deploy/set-up.sh [--tests]"
    exit 2
    ;;
esac

node_version=$(node --version) || fail "Node is not on the PATH"
check_node

# Locking a folder needs no lock file. Build tools inherit the lock, so it outlasts a killed script.
exec 9<deploy
flock --wait 2 9 || {
  say "Waiting for another set-up of this checkout"
  flock 9
}

# A service that a package starts must not inherit it.
ensure_packages "${needs[@]}" 9<&-

refresh node_modules "$(fingerprint package-lock.json)" install_modules
refresh native/build "$(fingerprint native node_modules/node-addon-api -path native/build -prune -o \
  -type f \( -name '*.cc' -o -name '*.h' -o -name binding.gyp \))" build_addon

folders=()
for folder in "${SOURCE_FOLDERS[@]}"; do [[ ! -d $folder ]] || folders+=("$folder"); done
refresh dist "$(fingerprint package-lock.json tsconfig.json "${folders[@]}" -path native/build -prune -o \
  -type f \( -name '*.ts' -o -name '*.json' \))" compile_sources
