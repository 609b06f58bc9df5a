# Releases the version in pyproject.toml. Its tag is a commit beside the branch, whose action.yml names the
# prebuilt image. A published release's tag may be immutable, so the release comes last.
name: Release
on: workflow_dispatch
concurrency: release
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: make test-container
        env:
          RANKGATE_TEST_IMAGES: official
  publish:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write
      packages: write
    outputs:
      tag: ${{ steps.version.outputs.tag }}
    env:
      REGISTRY: ghcr.io
      REPOSITORY: ${{ github.repository }}
    steps:
      - uses: actions/checkout@v7
      - name: Choose the tag
        id: version
        run: |
          tag="v$(python3 -c 'import tomllib; print(tomllib.load(open("pyproject.toml", "rb"))["project"]["version"])')"
          taken="$(git ls-remote --tags origin "refs/tags/$tag")"
          if [ -n "$taken" ]; then
            echo "::error::$tag exists. Raise the version in pyproject.toml."
            exit 1
          fi
          echo "TAG=$tag" >> "$GITHUB_ENV"
          echo "tag=$tag" >> "$GITHUB_OUTPUT"
      - name: Set up a builder that emulates Arm
        run: |
          sudo apt-get update
          sudo apt-get install --yes qemu-user-static
          docker buildx create --driver docker-container --use
      - name: Build and push
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          # Image names must be lower case.
          name="$REGISTRY/${REPOSITORY,,}"
          docker buildx build --platform linux/amd64,linux/arm64 --tag "$name:$TAG" --push \
            --metadata-file "$RUNNER_TEMP/metadata.json" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
          # The digest of the image index, from which each runner selects its own platform.
          digest="$(jq --exit-status --raw-output '."containerimage.digest"' "$RUNNER_TEMP/metadata.json")"
          echo "IMAGE=$name@$digest" >> "$GITHUB_ENV"
      - name: Tag a commit that names the image
        run: |
          python3 .ci/pin_image.py action.yml "$IMAGE"
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR_ID+$GITHUB_ACTOR@users.noreply.github.com" \
            commit --message "Release $TAG" action.yml
          git push origin "HEAD:refs/tags/$TAG"
  release:
    needs: publish # a job of its own, so that it can be re-run once the tag exists
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: write
    steps:
      - run: gh release create "$TAG" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          TAG: ${{ needs.publish.outputs.tag }}
