name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # .ci/run installs Debian 12's packages. On the runner's own Ubuntu, chromium is only a snap.
    container:
      image: python:3.11-bookworm
      # The tests stop process groups, and something must reap the orphans.
      options: --init
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
