# Publishes a tag such as v1.2.3 or v1.2.3-rc1, under the repository that it runs in.
name: Release

on:
  push:
    tags:
      - "v[0-9]+.[0-9]+.[0-9]+"
      - "v[0-9]+.[0-9]+.[0-9]+-*"

permissions:
  contents: read

env:
  VERSION: ${{ github.ref_name }}

jobs:
  # This job runs the build and its tools, so it may publish nothing.
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    outputs:
      go-version: ${{ steps.go.outputs.go-version }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: go
        uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          # A release takes nothing from an earlier run.
          cache: false
      - run: go test ./packaging/...
      - run: make dist
        env:
          MAINTAINER: ${{ vars.MAINTAINER }}
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    env:
      GO_VERSION: ${{ needs.build.outputs.go-version }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist
      - run: sha256sum --check SHA256SUMS
        working-directory: dist

      # The drop-in image is not published: it holds the Consul of whoever builds it.
      - name: Push the minimal image
        env:
          TOKEN: ${{ github.token }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:$VERSION"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker buildx create --use
          docker buildx build --push --target minimal --platform linux/amd64,linux/arm64 --tag "$image" \
            --build-arg "GO_IMAGE=golang:$GO_VERSION" --build-arg "VERSION=$VERSION" --build-arg "COMMIT=$(git rev-parse HEAD)" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --metadata-file "$RUNNER_TEMP/image.json" .
          digest=$(jq --exit-status --raw-output '."containerimage.digest"' "$RUNNER_TEMP/image.json")
          echo "IMAGE=$image@$digest" >> "$GITHUB_ENV"

      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: |
          cat > "$RUNNER_TEMP/notes.md" <<NOTES
          [The changelog]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$VERSION/CHANGELOG.md) says what you gain, and what you must do.

          Check a download with \`sha256sum --check --ignore-missing SHA256SUMS\`.

          The image for initContainers is \`$IMAGE\`.
          NOTES
          gh release create "$VERSION" --verify-tag --prerelease="$PRERELEASE" --title "$VERSION" \
            --notes-file "$RUNNER_TEMP/notes.md" dist/*
