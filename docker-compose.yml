# Temporal and one Keelson worker, on this machine:
#
#   docker compose up -d
#   TEMPORAL_ADDRESS=127.0.0.1:7233 keelson apply -i /workspace/prod/hosts.ini
#
# Paths are the worker's: it reads KEELSON_WORKSPACE (~/clusters) at /workspace, as uid 1000. See docs/temporal.md.
# This server has no authentication, so every local user can drive the worker.
name: keelson

services:
  temporal:
    image: temporalio/temporal:1.7.0
    command: [server, start-dev, --ip, 0.0.0.0, --db-filename, /home/temporal/temporal.db]
    ports:
      - 127.0.0.1:7233:7233
      - 127.0.0.1:8233:8233 # the web UI
    volumes:
      # The image does not run as root, and its user owns this folder.
      - temporal:/home/temporal
    healthcheck:
      test: [CMD, temporal, operator, namespace, describe, --namespace, default]
      interval: 5s
      retries: 12
    restart: unless-stopped

  worker:
    build:
      context: .
      dockerfile: infra/Dockerfile
    command: [worker]
    init: true
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      # Each of these is taken from your environment, if it is set there.
      KEELSON_APPROVERS:
      KEELSON_APPROVER_KEYS:
      KEELSON_APPROVALS_REQUIRED:
      KEELSON_APPROVAL_TTL:
      KEELSON_AUTO_APPROVE:
      KEELSON_SLACK_BOT_TOKEN:
      KEELSON_SLACK_BOT_TOKEN_FILE:
      KEELSON_SLACK_APP_TOKEN:
      KEELSON_SLACK_APP_TOKEN_FILE:
      KEELSON_SLACK_CHANNEL:
      KEELSON_SLACK_API_URL:
      KEELSON_LOG_LEVEL:
    volumes:
      - ${KEELSON_WORKSPACE:-~/clusters}:/workspace:ro
      # Host keys that were accepted must outlive the container, or a changed one would pass as new.
      - worker:/home/node
    depends_on:
      temporal:
        condition: service_healthy
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']
    restart: unless-stopped

volumes:
  temporal:
  worker:
