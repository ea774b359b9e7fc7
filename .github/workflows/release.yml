name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  build:
    name: Build ${{ matrix.platform }}
    strategy:
      matrix:
        # Platforms have vsce's names. Each builds natively, since the program prints its own completions and man page.
        # Linux builds in Debian 12, whose glibc is older than the runner's.
        include:
          - { platform: linux-x64, runner: ubuntu-24.04, container: "rust:1.95-bookworm" }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm" }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: windows-2025, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    permissions:
      contents: read
    env:
      PROGRAM: target/release/socratic${{ matrix.suffix }}
      PLATFORM: ${{ matrix.platform }}
      PACKAGE: socratic-${{ github.ref_name }}-${{ matrix.platform }}
    steps:
      - name: Keep LF in the files that are built into the program
        run: git config --global core.autocrlf false

      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false

      - name: Build the program
        run: |
          rustup toolchain install 1.95 --profile minimal --no-self-update
          cargo +1.95 build --release --locked --package socratic-ls --bin socratic

      - name: Check that the tag, the program and the extension have one version
        run: |
          program=$("$PROGRAM" --version)
          extension=$(node --print 'require("./editors/vscode/package.json").version')
          if [[ $program != "socratic $extension" || $GITHUB_REF_NAME != "v$extension" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, the program is $program and the extension is $extension."
            exit 1
          fi

      - name: Pack the program
        run: |
          mkdir -p dist "$PACKAGE/completions" "$PACKAGE/man"
          cp "$PROGRAM" LICENSE README.md "$PACKAGE"
          "$PROGRAM" completions bash > "$PACKAGE/completions/socratic.bash"
          "$PROGRAM" completions elvish > "$PACKAGE/completions/socratic.elv"
          "$PROGRAM" completions fish > "$PACKAGE/completions/socratic.fish"
          "$PROGRAM" completions powershell > "$PACKAGE/completions/_socratic.ps1"
          "$PROGRAM" completions zsh > "$PACKAGE/completions/_socratic"
          "$PROGRAM" man > "$PACKAGE/man/socratic.1"
          if [[ $PLATFORM == win32-* ]]; then
            7z a "dist/$PACKAGE.zip" "$PACKAGE"
          else
            tar -czf "dist/$PACKAGE.tar.gz" "$PACKAGE"
          fi

      - name: Package the extension
        working-directory: editors/vscode
        run: |
          npm ci --ignore-scripts
          npm run package -- --target "$PLATFORM" --out "../../dist/$PACKAGE.vsix"

      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.platform }}
          path: dist
          if-no-files-found: error

  # The only job that can write runs none of the project's code or dependencies.
  publish:
    name: Publish
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true

      - name: Write the checksums
        run: sha256sum socratic-* > SHA256SUMS

      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          gh release create "$GITHUB_REF_NAME" socratic-* SHA256SUMS --verify-tag --title "$GITHUB_REF_NAME" \
            --notes "See the [changelog]($GITHUB_SERVER_URL/$GH_REPO/blob/$GITHUB_REF_NAME/CHANGELOG.md)."
