# Copy this to .github/workflows/ in the repository of your specs. See ../ci.md.
name: bld

# For these events the workflow and the checkout are the repository's own, never the change's.
on:
  # GitHub blocks this event in a public repository until a policy under Settings > Actions > Policies allows it for
  # this file. Without one, delete these two lines: comments still act at once, and the schedule does the rest.
  pull_request_target:
    types: [opened, reopened, synchronize, edited, labeled, closed]
  issue_comment:
    types: [created, edited, deleted]
  # Catches up on every open pull request, in case an event was lost.
  schedule:
    - cron: "2,17,32,47 * * * *"

permissions:
  # Backports need this, and 'Allow GitHub Actions to create and approve pull requests' under Settings > Actions >
  # General. Without them, read is enough.
  contents: write
  issues: write
  pull-requests: write
  statuses: write

# No concurrency group: runs that overlap sort themselves out, and a group would drop events.
jobs:
  bot:
    if: github.event_name != 'issue_comment' || github.event.issue.pull_request
    # A machine with bld installed, and with the folder that `results` names in build.yaml.
    runs-on: [self-hosted, linux]
    timeout-minutes: 720
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      - run: bld ci bot
        env:
          BLD_FORGE_TOKEN: ${{ secrets.GITHUB_TOKEN }}
