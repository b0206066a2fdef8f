- id: belay
  name: belay
  description: Runs the project's quick checks on the staged tree, and offers a verified fix.
  # With `language: node`, npm installs from git without the packages that the build needs.
  language: script
  entry: scripts/belay fix --staged
  pass_filenames: false
  always_run: true
  # A commit that goes on may still have warnings.
  verbose: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
