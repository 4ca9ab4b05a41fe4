# docs/guides/releasing.md says how to set this up. It passes actionlint, and has not run on GitHub.
name: release

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency: ${{ github.workflow }}-${{ github.ref }}

defaults:
  run:
    # A login shell has the programs that micromamba installed.
    shell: bash -l -e -o pipefail {0}

jobs:
  # Building runs other people's code, so this job has no secret, and can neither write nor sign.
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    outputs:
      version: ${{ steps.version.outputs.version }}
    steps:
      - uses: actions/checkout@11d5960a326750d5838078e36cf38b85af677262 # v4.4.0
        with: {persist-credentials: false}
      - name: Check the tag against the project's versions
        id: version
        run: |
          version=$(python3 .github/release.py version "$GITHUB_REF_NAME")
          echo "version=$version" >> "$GITHUB_OUTPUT"
      - uses: mamba-org/setup-micromamba@add3a49764cedee8ee24e82dfde87f5bc2914462 # v2.0.7
        with: {environment-name: build, create-args: python=3.12 syft=1.44.0}
      - name: Build the wheel
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install --constraint constraints.txt hatchling
          "$RUNNER_TEMP/venv/bin/hatchling" build --target wheel --directory dist
      - name: Build the image, and list what is in it
        env:
          VERSION: ${{ steps.version.outputs.version }}
        run: |
          docker build --pull --tag "hone:$VERSION" \
            --label "org.opencontainers.image.version=$VERSION" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          test "$(docker run --rm --network none "hone:$VERSION" python -c 'import hone; print(hone.__version__)')" = "$VERSION"
          syft scan "docker:hone:$VERSION" --output "spdx-json=dist/hone-$VERSION.spdx.json"
          docker save --output image.tar "hone:$VERSION"
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: built
          path: |
            dist
            image.tar
          if-no-files-found: error
          retention-days: 7

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    environment: release
    permissions:
      contents: write # creates the release
      id-token: write # proves to Sigstore which workflow signs
    env:
      VERSION: ${{ needs.build.outputs.version }}
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@11d5960a326750d5838078e36cf38b85af677262 # v4.4.0
        with: {persist-credentials: false}
      - uses: mamba-org/setup-micromamba@add3a49764cedee8ee24e82dfde87f5bc2914462 # v2.0.7
        with: {environment-name: publish, create-args: cosign=3.0.4 kubernetes-helm=4.2.0}
      # Not into the checkout, where a file of the build's could take the place of one that this job runs.
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with: {name: built, path: built}
      - name: Log in to the registry
        env:
          USERNAME: ${{ secrets.REGISTRY_USERNAME }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          : "${REGISTRY:?Set the variable REGISTRY to HOST/PATH.}"
          : "${USERNAME:?Set the secret REGISTRY_USERNAME.}" "${PASSWORD:?Set the secret REGISTRY_PASSWORD.}"
          docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<< "$PASSWORD"
          helm registry login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<< "$PASSWORD"
      - name: Push and sign the image, and attest its SBOM
        run: |
          docker load --input built/image.tar
          docker tag "hone:$VERSION" "$REGISTRY/hone:$VERSION"
          docker push "$REGISTRY/hone:$VERSION"
          pushed=$(docker image inspect --format '{{index .RepoDigests 0}}' "$REGISTRY/hone:$VERSION")
          image="$REGISTRY/hone@${pushed#*@}"
          cosign sign --yes "$image"
          cosign attest --yes --type spdxjson --predicate "built/dist/hone-$VERSION.spdx.json" "$image"
          echo "IMAGE=$image" >> "$GITHUB_ENV"
      - name: Package, push and sign the chart
        run: |
          python3 .github/release.py chart "$GITHUB_REF_NAME" "$IMAGE" built/dist
          helm push "built/dist/hone-$VERSION.tgz" "oci://$REGISTRY/charts" 2>&1 | tee pushed.txt
          chart="$REGISTRY/charts/hone@$(sed -n 's/^Digest: //p' pushed.txt)"
          cosign sign --yes "$chart"
          echo "CHART=$chart" >> "$GITHUB_ENV"
      - name: Sign the files' checksums
        working-directory: built/dist
        run: |
          sha256sum -- *.whl *.tgz *.spdx.json > SHA256SUMS
          cosign sign-blob --yes --bundle SHA256SUMS.sigstore.json SHA256SUMS
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" built/dist/* --verify-tag --title "Hone $VERSION" --notes-file - <<NOTES
          - Image: \`$IMAGE\`
          - Chart: \`oci://$CHART\`
          - [What has changed]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md)
          - [How to verify it]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/docs/guides/releasing.md#verifying-a-release)
          NOTES
