# From the repository's root: docker build -f infra/Dockerfile -t keelson .
# Temporal's SDK needs glibc, so Alpine will not do.
FROM node:22.21.1-bookworm-slim AS base

FROM base AS build
WORKDIR /opt/keelson
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts && chmod +x dist/cli/main.js
# The SDK carries its native library for every platform.
RUN find node_modules/@temporalio/core-bridge/releases -mindepth 1 -maxdepth 1 \
  ! -name "$(uname -m)-unknown-linux-gnu" -exec rm -r {} +

FROM base
# ssh is for inventories that log in through a ProxyCommand.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates openssh-client \
  && rm -rf /var/lib/apt/lists/* \
  && ln -s /opt/keelson/dist/cli/main.js /usr/local/bin/keelson \
  && install -d -o node -g node /workspace
COPY --from=build /opt/keelson/package.json /opt/keelson/LICENSE /opt/keelson/
COPY --from=build /opt/keelson/node_modules /opt/keelson/node_modules
COPY --from=build /opt/keelson/dist /opt/keelson/dist
ENV NODE_ENV=production
# The image's own `node` user, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /workspace
ENTRYPOINT ["keelson"]
CMD ["worker"]
