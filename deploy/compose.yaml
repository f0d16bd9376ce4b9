services:
  threadhand:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:8377:8377
    environment:
      THREADHAND_WEB__PUBLIC_URL: ${THREADHAND_URL:-http://localhost:8377}
      ANTHROPIC_API_KEY:
    volumes:
      - ${THREADHAND_CONFIG:?Set it to the folder that holds config.toml}:/etc/threadhand:ro
      - ${THREADHAND_REPOS:?Set it to the folder that holds the repositories}:/repos
      - home:/home/threadhand
    cap_drop:
      - ALL
    # Docker's own profiles forbid the namespaces and mounts that the sandbox is made of.
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined

volumes:
  home:
