# Copy this to .github/workflows/. It expects tracegate as a submodule in tools/tracegate; a repository's name
# and tag after `uses` work as well.
name: Tracing costs
on: [push, pull_request]

jobs:
  gate:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v6
        with:
          submodules: true
      - uses: ./tools/tracegate
        with:
          arguments: --kernel debian:6.1 --kernel debian:6.12 --shard ${{ matrix.shard }}/2
          artifact: shard-${{ matrix.shard }}

  verdict:
    needs: gate
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          submodules: true
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
      - uses: ./tools/tracegate
        with:
          command: merge
          arguments: shard-1 shard-2
