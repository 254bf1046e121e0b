name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      - uses: mamba-org/setup-micromamba@v2
      - name: Let root use the checkout and user namespaces
        run: |
          sudo git config --system --add safe.directory '*'
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - run: sudo --preserve-env env "PATH=$PATH" .ci/run

  newest-consul:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      - name: Take the newest Consul from its official image
        run: |
          docker create --name newest hashicorp/consul:latest
          docker cp newest:/bin/consul "$RUNNER_TEMP/consul"
      - run: sudo --preserve-env env "PATH=$PATH" make test-e2e CONSUL="$RUNNER_TEMP/consul"
