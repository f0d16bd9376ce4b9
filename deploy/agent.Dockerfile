# An image for `container` isolation: podman build -f deploy/agent.Dockerfile -t agent deploy
FROM docker.io/library/node:24-trixie-slim

# Threadhand needs sh, coreutils, find, grep, git and python3. Add what your repositories build with.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        build-essential ca-certificates curl git git-lfs procps python3 python3-venv ripgrep \
    && rm -rf /var/lib/apt/lists/*

ARG AGENTS="@agentclientprotocol/claude-agent-acp"
RUN npm install --global --no-audit --no-fund $AGENTS && npm cache clean --force
