name: Search
on: # no `paths:` filter, since a skipped workflow leaves a required check pending
  pull_request:
  merge_group:
  push:
    branches: ["main"] # the default branch fills the cache for every pull request
permissions:
  contents: read        # read the base branch
  pull-requests: write  # keep one comment up to date
  statuses: write       # show the verdict on the commit
concurrency:
  group: search-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}
jobs:
  rankgate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/cache/restore@v6
        id: cache
        with:
          path: ${{ runner.temp }}/rankgate-cache
          key: rankgate.${{ github.job }}.${{ github.run_id }}.${{ github.run_attempt }}
          restore-keys: rankgate.${{ github.job }}.
      - uses: OWNER/rankgate@v0.2.0
        id: gate
        with:
          config: "rankgate.yml"
          enforce: ${{ github.event_name != 'push' }} # what has merged is only reported
      - uses: actions/cache/save@v6
        if: ${{ !cancelled() && steps.gate.outputs.cache-changed == 'true' && github.event_name != 'merge_group' }}
        with:
          path: ${{ runner.temp }}/rankgate-cache
          key: ${{ steps.cache.outputs.cache-primary-key }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with: {name: rankgate-report, path: rankgate-report, overwrite: true}
