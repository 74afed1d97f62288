#!/bin/sh
# Installs the pinned peers that peers.py measures. Linux only.
# Usage: install-peers.sh DIR   (or set PEERS_DIR). Needs npm and micromamba.
set -eu
dir=${1:-${PEERS_DIR:?give a folder, or set PEERS_DIR}}
mkdir -p "$dir"

# pi and opencode download rg and fd unless they are on PATH.
[ -x "$dir/node/bin/node" ] ||
    micromamba create -q -y -p "$dir/node" -c conda-forge nodejs=22.22.3 ripgrep=15.2.0 fd-find=10.4.2

# No install scripts: peers.py starts the native binaries where npm unpacks them.
npm install --prefix "$dir" --ignore-scripts --no-audit --no-fund --save-exact \
    @openai/codex@0.177.3 \
    opencode-ai@1.19.5 \
    @earendil-works/pi-coding-agent@1.10.0
