# From the repository's root:
#
#   docker build -f infra/Dockerfile -t keelson .                          # the worker and the CLI
#   docker build -f infra/Dockerfile -t keelson-lambda --target lambda .   # see docs/serverless.md
#
# Temporal's SDK needs glibc, so Alpine will not do.
FROM node:22.21.1-bookworm-slim AS base

FROM base AS build
WORKDIR /opt/keelson
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund
# The SDK carries its native library for every platform, with that library's sources.
RUN find node_modules/@temporalio/core-bridge/releases -mindepth 1 -maxdepth 1 \
  ! -name "$(uname -m)-unknown-linux-gnu" -exec rm -r {} + \
  && rm -rf node_modules/@temporalio/core-bridge/sdk-core \
  && find node_modules dist -type f \( -name '*.d.ts' -o -name '*.map' \) -delete \
  && chmod -R a+rX .

FROM public.ecr.aws/lambda/nodejs:22.2026.08.20.17 AS lambda
# OpenSSH runs for no user that /etc/passwd lacks, and looks there for its home. Lambda's user is 993.
RUN dnf install -y git-core openssh-clients && dnf clean all \
  && sed -i '/^[^:]*:[^:]*:993:/d' /etc/passwd \
  && echo 'keelson:x:993:990::/tmp/keelson:/bin/sh' >>/etc/passwd
COPY --from=build /opt/keelson/package.json /opt/keelson/LICENSE /var/task/
COPY --from=build /opt/keelson/node_modules /var/task/node_modules
COPY --from=build /opt/keelson/dist /var/task/dist
ENV NODE_ENV=production
CMD ["dist/workers/lambda/worker.handler"]

FROM base
# git is for inventories in repositories. ssh is for those, a ProxyCommand, and signed approvals.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates git openssh-client \
  && rm -rf /var/lib/apt/lists/*
# The home is open to any `--user`, since a mounted key is readable only by its owner.
RUN ln -s /opt/keelson/dist/cli/main.js /usr/local/bin/keelson && install -d -m 1777 /home/node
COPY --from=build /opt/keelson/package.json /opt/keelson/LICENSE /opt/keelson/
COPY --from=build /opt/keelson/node_modules /opt/keelson/node_modules
COPY --from=build /opt/keelson/dist /opt/keelson/dist
ENV NODE_ENV=production HOME=/home/node
# The image's own `node` user, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /workspace
ENTRYPOINT ["keelson"]
CMD ["worker"]
