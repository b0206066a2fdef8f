/** What became of the files: reverted changes, rollbacks, and what the user did meanwhile. */
export const WORKSPACE = {
  'changed-meanwhile':
    'Since your last task, these files changed outside your work: {{files}}. Read them again before relying on them.',
  committed:
    'Committed as {{id}} in the user\'s checkout. To push or open a pull request, use shell with needs ["host"].',
  'effects-dropped':
    "Your edits are kept, but what you did to git is not, since the user's checkout has moved on: {{why}}. Do again what is still wanted of this:\n{{summary}}",
  followed: "Your copy now follows the user's checkout, with your work on top.{{changed}}{{place}}",
  'followed-conflicts':
    "Your work clashes with the user's in {{files}}. Merge the two, and keep what the user meant. Where a file has conflict markers, `ours` is the user's side. Your own version is in commit {{commit}}.",
  'git-place': 'Git is {{place}}.',
  'git-shared':
    "Git here is a copy of the user's, {{place}}, with their uncommitted work. What you do to it is applied too, so commit or switch only if asked.",
  'forced-rollback':
    '{{repairs}} repairs in a row mended nothing, so the tree is back at checkpoint {{to}}. Restored: {{files}}. The attempt is kept as checkpoint {{abandoned}}.\nLesson: {{lesson}}\nCall rollback with your own lesson on what to do differently (no files will change), then take another way. You may also finish as blocked and say why.',
  'lesson-abandoned': 'Changes to {{files}} were abandoned.',
  'lesson-broke': 'Changing {{files}} broke {{broken}} ({{error}}).',
  'lesson-pinned':
    'Lesson pinned. The tree already equals checkpoint {{to}}, so no file changed; to go further back, name an earlier one in `to` (0 is the start).',
  'mend-for-hook': 'Mend your commits, so that my git hooks take them. {{output}}',
  'merge-wanted': 'Merge your change with mine',
  'rolled-back':
    'Back at checkpoint {{to}}. Restored: {{files}}. The attempt is kept as checkpoint {{abandoned}}, and your lesson is pinned.',
  'suggest-rollback':
    '{{repairs}} repairs in a row have left the same things broken. Consider calling rollback, with a lesson, to return to checkpoint {{anchor}} and take another way. You may also finish as blocked and say why.',
  unsaved: 'Whatever these calls changed in the files was not saved: {{calls}}. Do again what is still needed.',
  'user-applied': 'The user applied your change to their checkout.',
  'user-discarded': 'The user discarded your unapplied change.',
  'user-rewound': 'The user took {{files}} back to an earlier checkpoint.',
  'user-undone': 'The user undid a change of yours that they had applied.',
  'work-dropped':
    "The user's edits to {{files}} clash with your unapplied work, so those files are now as the user has them. `git diff {{from}} {{to}}` shows that work, should it be wanted again.",
  'rules/damaged-git': 'Put .git back as it was before this step, since it could not be read. The files are kept.',
  'rules/discards':
    "Put back the whole step, since it discarded the user's uncommitted work in {{files}}. To take back only your own edits, call rollback. If the task asks you to discard that work, repeat the step.",
  'rules/read-only-git':
    'Put back the step, with its changes to git or to folders: this is a question, so nothing may change. Look at other branches with git show and git diff.',
  'rules/recorded-protected':
    'Put back the whole step, since it committed a change to {{files}}, which only the user may change.',
  'rules/recorded-secret': 'Put back the whole step, since it committed or staged a secret.',
  'rules/recorded-secret-in':
    'Put back the whole step, since what it committed, stashed or staged of {{files}} holds a secret or a redaction placeholder. Leave such a file out, and tell the user.',
  'rules/conflict-markers': 'Merge conflict markers were added to {{files}}. Resolve them.',
  'rules/half-move':
    'Put back the whole step ({{files}}), since only a part of it could reach the user. The part that cannot: {{causes}}. To deliver the rest might delete content whose new form never arrives. Move content only between files that are delivered: not ignored, protected, temporary or over 100 MB. If that part has nothing to do with what you removed, remove it or leave it alone, then repeat the rest.',
  'rules/huge': 'Too large to keep, so left out of the result: {{files}}.',
  'rules/ignored-source':
    'Git ignores {{files}}, so the checks do not see it and the user will not get it. If the work needs it, move it or change .gitignore.',
  'rules/moved':
    'Put back {{files}}: Belay cannot move what git ignores, LFS files, submodules or very large files, and an ignored file must not enter a commit. Move only the other files, one by one, and tell the user what is left for them to move. To add a copy of an ignored file on purpose, leave the original in place.',
  'rules/nested-repository':
    'Left out of the result: {{files}} is a git repository of its own. Remove its .git folder if its files belong to the project.',
  'rules/placeholder':
    'Reverted {{files}}: the change held a redaction placeholder in place of a real value. Leave the lines with redacted values as they are.',
  'rules/protected': 'Reverted {{files}}: protected. Reach the goal another way, or finish as blocked and say why.',
  'rules/read-only': 'Reverted {{files}}: this is a question, so nothing may change.',
  'rules/secret':
    'Reverted {{files}}: the change held a secret, or something shaped like one. Read it from the environment; in tests, use a value that is plainly fake.',
  'rules/syntax': 'This step left a file that does not parse. Mend it: {{errors}}',
  'rules/too-many-files':
    'Removed thousands of new files ({{files}}). If they are dependencies or build output, add their folder to .gitignore before making them.',
  'rules/unappliable':
    'Reverted {{files}}: a change in a submodule, an LFS file or outside the sparse checkout cannot be applied.',
} as const;
