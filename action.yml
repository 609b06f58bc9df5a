name: RankGate
description: Block pull requests that make search worse.
branding:
  icon: search
  color: blue

inputs:
  config:
    description: The path of rankgate.yml, inside the workspace.
    default: rankgate.yml
  github-token:
    description: >-
      Fetches the baseline (contents: read), posts the comment (pull-requests: write)
      and sets the commit status (statuses: write).
    default: ${{ github.token }}
  base:
    description: >-
      A branch, tag or full commit id. The baseline is then its merge base with the checkout.
      By default it is what the pull request or merge group is merged into, or the commit before a push.
      A manual or scheduled run must set it, unless it only fills the cache on the default branch.
  baseline-run:
    description: A saved run file to compare with, such as the last release's, in place of the base branch.
  runtime:
    description: >-
      Where the engine runs: docker, or local when entrypoint.py runs outside its container.
      By default it is engine.runtime in the config, or else docker.
  engine-url:
    description: >-
      Your own node or cluster, in place of a runtime. Credentials come from the
      RANKGATE_ENGINE_* variables in the step's env.
  comment:
    description: Keep one comment on the pull request up to date (true or false).
    default: "true"
  status:
    description: Set a commit status on the head commit of the pull request, merge group or push (true or false).
    default: "true"
  enforce:
    description: With false, only report. The step exits 0 and the status is a success, whatever the verdict.
    default: "true"
  name:
    description: >-
      Tells several gates on one pull request apart. Each gets its own comment, status and subfolder of out.
      Gates with no name are told apart by config, and share out.
      Up to 50 letters and digits, with single dots, hyphens or underscores between them.
  publish:
    description: >-
      On workflow_run, post a downloaded report instead of measuring, as forks' pull requests need.
      The report's folder or its report.json, inside the workspace, or true for the folder that out and name give.
  out:
    description: The folder for the reports, inside the workspace.
    default: rankgate-report
  cache-dir:
    description: >-
      The folder that keeps rankings and indexes between runs. By default it is rankgate-cache
      in the runner's temporary folder.

outputs:
  verdict:
    description: pass, fail, or error when nothing could be measured.
  report-dir:
    description: The folder of the reports, relative to the workspace. Empty if none could be written.
  regressions:
    description: The number of queries that fell on the main metric.
  cache-changed:
    description: true if the run added to the cache, which is then worth saving, and otherwise false.

runs:
  using: docker
  image: Dockerfile
  post-entrypoint: /opt/rankgate/post.py
