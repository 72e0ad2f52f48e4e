#!/bin/bash
# Installs the other fuzzy engines and times them beside a release build, and then its interfaces.
# It runs on Debian or Ubuntu.
# Usage: bench/peers.sh [--gpu], where --gpu also installs PyTorch and needs an NVIDIA card.
set -euo pipefail
cd "$(dirname "$0")/.."
tools=$PWD/target/peers
packages=(ferrifuzz==0.2.1 pyit2fls==0.9.0 numpy)
[ "${1-}" != --gpu ] || packages+=(torch)

[ -x "$tools/bin/pip" ] || python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check "${packages[@]}"
if [ ! -d /usr/include/fl ]; then
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get install -y -qq g++ libfuzzylite-dev
fi
cargo build --release
PYTHONPATH=bench "$tools/bin/python" -m peers target/release/sidestep --cpu "$@"
"$tools/bin/pip" install --quiet --disable-pip-version-check --force-reinstall --no-deps .
PYTHONPATH=bench "$tools/bin/python" -m peers.interfaces target/release/sidestep "$@"
