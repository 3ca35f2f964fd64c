# Save as .github/workflows/natadv.yml, with natadv.toml at the top of the repository.
# Set the repository variable NATADV_SOURCE to where pip finds natadv, such as git+https://...@TAG.
name: natadv
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash # naming it turns pipefail on
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - run: pip install "${NATADV_SOURCE:?}"
        env:
          NATADV_SOURCE: ${{ vars.NATADV_SOURCE }}
      - run: >-
          natadv check signs/ --config natadv.toml --markdown "$GITHUB_STEP_SUMMARY"
          --junit natadv.xml --html natadv.html --failures natadv-failures > natadv.json
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: natadv
          path: |
            natadv-failures
            natadv.html
            natadv.json
            natadv.xml
