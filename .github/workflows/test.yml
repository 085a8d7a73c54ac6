name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  debian-12:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: debian:12
      # Docker's defaults deny perf_event_open and mount namespaces, and the tests that need
      # those would skip. --init reaps the orphans that some tests leave on purpose.
      options: --privileged --init
    steps:
      # Without git, the next step would unpack a tarball, and one test needs a clone.
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
      # The clone belongs to the runner's user, and git would refuse to read it as root.
      - run: git config --global --add safe.directory "$PWD"
      - run: scripts/test
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: logs
          path: build-test/logs
