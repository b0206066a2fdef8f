name: Belay
description: Judge a pull request, fix a red build or do a task, and pass only when the project's own checks prove the result.
branding:
  icon: anchor
  color: green

inputs:
  command:
    description: run, fix or verify. The default is run if there is a task, and fix if there is none.
  base:
    description: For verify, the revision to judge the checkout against. On a pull request, the default is its target.
  task:
    description: What to do. Without it, Belay makes the checks pass.
  log:
    description: The path of a failed job's log, as evidence for a fix.
  model:
    description: The model, as provider/name. Give its key through `env`.
  base-url:
    description: The address of your own model server or gateway.
  checks:
    description: Commands that must pass, one a line. They replace the detected ones.
  allow:
    description: Grants, one a line.
  protect:
    description: Globs of files that the model may not change, one a line.
  branch:
    description: Put the change on this new local branch.
  apply:
    description: Put a verified change into the checkout.
    default: "false"
  require-proof:
    description: Call it verified only if something failed before and passes now.
    default: "false"
  attempts:
    description: Let this many attempts compete. Each one's new tests help to pick the best.
  review:
    description: Have a challenger with a fresh context write tests against the change.
    default: "false"
  trust:
    description: Trust the repository's .agentrc and .mcp.json.
    default: "false"
  max-steps:
    description: Stop after this many model replies.
  max-tokens:
    description: Stop before using more tokens than this.
  max-cost:
    description: Stop before spending more US dollars than this.
  timeout:
    description: Stop after this long, such as 90s or 15m.
  working-directory:
    description: The checkout to work in.
    default: .

outputs:
  outcome:
    description: verified, unverified, failed, blocked, budget, error, conflict or interrupted.
    value: ${{ steps.belay.outputs.outcome }}
  proof:
    description: red-to-green, no-regression, or empty.
    value: ${{ steps.belay.outputs.proof }}
  reason:
    description: Why, in one line. It may quote the model or a test.
    value: ${{ steps.belay.outputs.reason }}
  awaits-approval:
    description: true if only a person's yes is missing, for changed expectations or standing doubts.
    value: ${{ steps.belay.outputs.awaits-approval }}
  changed:
    description: true if there is a change.
    value: ${{ steps.belay.outputs.changed }}
  branch:
    description: The local branch that holds the change, if one was made.
    value: ${{ steps.belay.outputs.branch }}
  patch:
    description: The path of the change as a patch. Empty for verify.
    value: ${{ steps.belay.outputs.patch }}
  summary:
    description: The path of the receipt as Markdown.
    value: ${{ steps.belay.outputs.summary }}
  run:
    description: The run's id. Empty for verify.
    value: ${{ steps.belay.outputs.run }}

runs:
  using: composite
  steps:
    - name: Set up confinement
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action-confine.sh"'

    - name: Run Belay
      id: belay
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: exec "$GITHUB_ACTION_PATH/scripts/action-run.sh"
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_TASK: ${{ inputs.task }}
        INPUT_LOG: ${{ inputs.log }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_BASE_URL: ${{ inputs.base-url }}
        INPUT_CHECKS: ${{ inputs.checks }}
        INPUT_ALLOW: ${{ inputs.allow }}
        INPUT_PROTECT: ${{ inputs.protect }}
        INPUT_BRANCH: ${{ inputs.branch }}
        INPUT_APPLY: ${{ inputs.apply }}
        INPUT_REQUIRE_PROOF: ${{ inputs.require-proof }}
        INPUT_ATTEMPTS: ${{ inputs.attempts }}
        INPUT_REVIEW: ${{ inputs.review }}
        INPUT_TRUST: ${{ inputs.trust }}
        INPUT_MAX_STEPS: ${{ inputs.max-steps }}
        INPUT_MAX_TOKENS: ${{ inputs.max-tokens }}
        INPUT_MAX_COST: ${{ inputs.max-cost }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
