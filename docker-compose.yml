# Temporal on PostgreSQL, its web UI, a Keelson worker and the Slack listener, on this machine. See docs/compose.md.
#
#   install -d -m 700 secrets && openssl rand -hex 24 >secrets/postgres-password
#   docker compose up -d
#
# This server has no authentication, so every local user can drive the worker.
name: keelson

x-hardened: &hardened
  init: true
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']

x-keelson: &keelson
  <<: *hardened
  build:
    context: .
    dockerfile: infra/Dockerfile
  depends_on:
    namespace: { condition: service_completed_successfully }
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:9464/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
    interval: 10s
    start_period: 30s
  read_only: true
  tmpfs: [/tmp]
  restart: unless-stopped

# A name alone is taken from your environment or from .env, if it is set there. A file that is named there is mounted.
x-settings: &settings
  TEMPORAL_ADDRESS: temporal:7233
  KEELSON_MONITOR_LISTEN: 0.0.0.0:9464
  KEELSON_PAYLOAD_KEYS_FILE: ${KEELSON_PAYLOAD_KEYS_FILE:+/run/secrets/payload-keys}
  KEELSON_SLACK_BOT_TOKEN_FILE: ${KEELSON_SLACK_BOT_TOKEN_FILE:+/run/secrets/slack-bot-token}
  KEELSON_SLACK_CHANNEL:
  KEELSON_SLACK_API_URL:
  KEELSON_APPROVERS:
  KEELSON_LOG_LEVEL:

services:
  postgres:
    image: postgres:16.10-alpine3.22
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres-password
    secrets: [postgres-password]
    volumes: ['postgres:/var/lib/postgresql/data']
    healthcheck:
      # Over TCP, which the server that first sets up the database does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 5s
      retries: 12
    restart: unless-stopped

  # Makes Temporal's tables, or brings them to this version.
  schema:
    <<: *hardened
    image: temporalio/admin-tools:1.31.0
    entrypoint: [sh, -euc]
    command:
      - |
        export SQL_PASSWORD="$$(cat /run/secrets/postgres-password)"
        prepare() {
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u temporal --db $$1"
          $$tool create
          $$tool setup-schema -v 0.0
          $$tool update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        prepare temporal temporal
        prepare temporal_visibility visibility
    secrets: [postgres-password]
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    <<: *hardened
    image: temporalio/server:1.31.0
    # The server takes its password only from the environment, and does not start without a file of dynamic settings.
    entrypoint: [sh, -euc]
    command:
      - |
        export POSTGRES_PWD="$$(cat /run/secrets/postgres-password)"
        echo '{}' >"$$DYNAMIC_CONFIG_FILE_PATH"
        exec /etc/temporal/entrypoint.sh
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /tmp/dynamic.yaml
    secrets: [postgres-password]
    ports: ['127.0.0.1:7233:7233']
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '7233']
      interval: 5s
      retries: 24
    depends_on:
      schema: { condition: service_completed_successfully }
    restart: unless-stopped

  # The server listens some seconds before it answers, and learns of a new namespace some seconds after that.
  namespace:
    <<: *hardened
    image: temporalio/admin-tools:1.31.0
    entrypoint: [sh, -euc]
    command:
      - |
        for try in $$(seq 60); do
          temporal workflow count --namespace default && exit
          temporal operator namespace create --namespace default --retention 90d || true
          sleep 2
        done
        exit 1
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    depends_on:
      temporal: { condition: service_healthy }

  ui:
    <<: *hardened
    image: temporalio/ui:2.49.1
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ['127.0.0.1:8233:8080']
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, 'http://127.0.0.1:8080/']
      interval: 10s
    depends_on:
      temporal: { condition: service_healthy }
    restart: unless-stopped

  worker:
    <<: *keelson
    command: [worker]
    environment:
      <<: *settings
      KEELSON_GIT_CREDENTIALS_FILE: ${KEELSON_GIT_CREDENTIALS_FILE:+/run/secrets/git-credentials}
      KEELSON_APPROVER_KEYS:
      KEELSON_APPROVALS_REQUIRED:
      KEELSON_APPROVAL_TTL:
      KEELSON_AUTO_APPROVE:
      KEELSON_ALLOWED_ROOTS:
      KEELSON_ALLOWED_REMOTES:
      KEELSON_ALLOWED_VARS:
      KEELSON_ALLOWED_SECRETS:
      KEELSON_ALLOWED_PROGRAMS:
    secrets: [payload-keys, slack-bot-token, git-credentials]
    ports: ['127.0.0.1:9464:9464']
    volumes:
      - ${KEELSON_WORKSPACE:-~/clusters}:/workspace:ro
      # Host keys that were accepted must outlive the container, or a changed one would pass as new.
      - worker:/home/node
    # It hands its activities over within 15 seconds.
    stop_grace_period: 20s

  # In Socket Mode, so that it needs no port.
  slack:
    <<: *keelson
    profiles: [slack]
    command: [slack]
    environment:
      <<: *settings
      KEELSON_SLACK_APP_TOKEN_FILE: ${KEELSON_SLACK_APP_TOKEN_FILE:+/run/secrets/slack-app-token}
    secrets: [payload-keys, slack-bot-token, slack-app-token]

secrets:
  postgres-password: { file: '${KEELSON_POSTGRES_PASSWORD_FILE:-./secrets/postgres-password}' }
  payload-keys: { file: '${KEELSON_PAYLOAD_KEYS_FILE:-/dev/null}' }
  slack-bot-token: { file: '${KEELSON_SLACK_BOT_TOKEN_FILE:-/dev/null}' }
  slack-app-token: { file: '${KEELSON_SLACK_APP_TOKEN_FILE:-/dev/null}' }
  git-credentials: { file: '${KEELSON_GIT_CREDENTIALS_FILE:-/dev/null}' }

volumes:
  postgres:
  worker:
