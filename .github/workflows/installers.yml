name: Installers

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A bundle needs the glibc that it was built with, so it is built on the oldest Ubuntu to support.
          - { os: ubuntu-latest, container: "ubuntu:22.04" }
          - { os: windows-latest, container: "" }
          - { os: macos-latest, container: "" }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 40
    steps:
      - name: Install what the container lacks
        if: runner.os == 'Linux'
        run: apt-get update && apt-get install --yes binutils ca-certificates git lsb-release libsqlite3-0 xz-utils
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install NSIS
        if: runner.os == 'Windows'
        run: choco install nsis --yes --no-progress
      - name: Build and self-test
        run: python packaging/dev.py installers
      - uses: actions/upload-artifact@v6
        with:
          name: estlab-${{ runner.os }}
          path: dist/
          if-no-files-found: error
