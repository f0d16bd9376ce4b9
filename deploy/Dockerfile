# The daemon. From the repository's root: docker build -f deploy/Dockerfile -t threadhand .
FROM node:24-trixie-slim

RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates git git-lfs openssh-client python3 python3-venv \
    && rm -rf /var/lib/apt/lists/*

ARG AGENTS="@agentclientprotocol/claude-agent-acp"
RUN npm install --global --no-audit --no-fund $AGENTS && npm cache clean --force

COPY pyproject.toml README.md LICENSE /src/
COPY adapters /src/adapters
COPY bot /src/bot
COPY core /src/core
RUN python3 -m venv /opt/threadhand \
    && /opt/threadhand/bin/pip install --no-cache-dir /src \
    && ln -s /opt/threadhand/bin/threadhand /usr/local/bin/

# The base image's user has the id 1000, which must own the repositories that are mounted.
RUN usermod --login threadhand --home /home/threadhand --move-home node
USER threadhand
WORKDIR /home/threadhand
ENV THREADHAND_WEB__HOST=0.0.0.0 THREADHAND_WEB__PORT=8377 \
    THREADHAND_LOG__FORMAT=json
EXPOSE 8377
HEALTHCHECK CMD ["python3", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8377/healthz')"]
ENTRYPOINT ["threadhand", "--config", "/etc/threadhand/config.toml"]
CMD ["run"]
