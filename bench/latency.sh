#!/bin/bash
# Prints the daemon's reading-to-command time for a simulated Jackal that wanders behind a pty.
# Usage: bench/latency.sh SIDESTEP BACKEND [SECONDS]
set -euo pipefail
sidestep=$1 backend=$2 seconds=${3:-30}
export RUST_LOG=warn
# The daemon goes first, so that it does not report the robot as lost.
trap 'for job in $(jobs -p | tac); do kill $job; wait $job || true; done' EXIT

folder=$(mktemp -d)
mkfifo "$folder/sim" "$folder/serve"
"$sidestep" sim --pty --wander --stay >"$folder/sim" &
exec 3<"$folder/sim"
read -r device <&3
"$sidestep" serve --arm --port "$device" --listen 0 --backend "$backend" --json >"$folder/serve" &
exec 4<"$folder/serve"
read -r banner <&4
rm -r "$folder"

sleep "$seconds"
"$sidestep" status --via "$(grep -o '127\.0\.0\.1:[0-9]*' <<<"$banner")"
