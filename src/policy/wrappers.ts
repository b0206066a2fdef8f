import path from 'node:path';

/** A command that another one runs, or the same command spelled plainly. */
export interface Inner {
  words: string[];
  /** Whether it does just what it would do if typed alone, so that a grant for it fits the outer command too. */
  faithful: boolean;
}

/** Arguments from the first operand on. `valued` lists the options that take the next word. */
function skipOptions(args: string[], valued = ''): string[] {
  const takesValue = valued.split(' ');
  let index = 0;
  while (/^[-+]./.test(args[index] ?? '')) index += takesValue.includes(args[index] ?? '') ? 2 : 1;
  return args.slice(index);
}

/** By the words that start them: `operands` come between the options and the command that is run. */
const WRAPPERS: Record<string, { valued?: string; operands?: number; faithful?: boolean }> = {
  timeout: { valued: '-s -k --signal --kill-after', operands: 1, faithful: true },
  nice: { valued: '-n', faithful: true },
  stdbuf: { valued: '-i -o -e', faithful: true },
  command: { faithful: true },
  exec: { valued: '-a', faithful: true },
  time: { valued: '-f -o' },
  env: { valued: '-u -C --unset --chdir' },
  nohup: {},
  setsid: {},
  builtin: {},
  coproc: {},
  flock: { valued: '-w -E', operands: 1 },
  watch: { valued: '-n --interval' },
  xargs: { valued: '-a -d -E -I -L -n -P -s' },
  sudo: { valued: '-u -g -h -p -C -D' },
  doas: { valued: '-u' },
  npx: { valued: '-p --package' },
  bunx: {},
  corepack: {},
  'npm exec': { valued: '-p --package' },
  'pnpm exec': {},
  'uv run': { valued: '--with --python -p' },
  'poetry run': {},
  'bundle exec': {},
};

/** Programs with options before their subcommand, and those of the options that take the next word. */
const LEADING_OPTIONS: Record<string, string> = {
  git: '-C -c --git-dir --work-tree --namespace',
  npm: '-C --prefix -w --workspace --registry --loglevel --userconfig',
  pnpm: '-C --dir -F --filter --registry --loglevel',
  yarn: '--cwd',
  bun: '--cwd',
  pip: '--python --proxy --cache-dir --log --timeout --retries',
  uv: '--directory --project',
  poetry: '-C --directory',
  cargo: '-C -Z --config --color',
  go: '-C',
  gh: '-R --repo',
  docker: '-H --host -c --context --config',
  kubectl: '-n --namespace --context --kubeconfig',
  terraform: '',
  apt: '-o',
  'apt-get': '-o',
};

const ASSIGNMENT = /^[A-Za-z_]\w*\+?=/;
/** Any other variable might change what runs, as PATH and GIT_SSH_COMMAND do. */
const HARMLESS_ASSIGNMENT = /^(?:CI|NODE_ENV|NO_COLOR|FORCE_COLOR|DEBIAN_FRONTEND|LANG|LC_ALL|TZ)=[\w./-]*$/;

function respelled([program = '', ...args]: string[]): Inner | undefined {
  const [first = '', ...rest] = args;
  if (ASSIGNMENT.test(program)) return { words: args, faithful: HARMLESS_ASSIGNMENT.test(program) };
  if (/\/./.test(program)) return { words: [path.basename(program), ...args], faithful: false };
  if (/^pip\d[\d.]*$/.test(program)) return { words: ['pip', ...args], faithful: true };
  if (program === 'npm' && /^(i|add)$/.test(first)) return { words: ['npm', 'install', ...rest], faithful: true };
  if (program === 'yarn' && !first) return { words: ['yarn', 'install'], faithful: true };
  if (program === 'yarn' && first === 'workspace') return { words: ['yarn', ...rest.slice(1)], faithful: false };
  if (/^python[\d.]*$/.test(program) && args.includes('-m')) {
    return { words: args.slice(args.indexOf('-m') + 1), faithful: first === '-m' };
  }
  const action = program === 'find' ? args.findIndex((arg) => /^-(exec|ok)(dir)?$/.test(arg)) : -1;
  if (action >= 0) return { words: args.slice(action + 1), faithful: false };
  if (Object.hasOwn(LEADING_OPTIONS, program) && /^[-+]./.test(first)) {
    const words = skipOptions(args, LEADING_OPTIONS[program]);
    return words.length ? { words: [program, ...words], faithful: false } : undefined;
  }
  return undefined;
}

/** Takes one layer off a command. */
export function unwrap(words: string[]): Inner | undefined {
  const name = [words.slice(0, 2).join(' '), words[0] ?? ''].find((start) => Object.hasOwn(WRAPPERS, start));
  const wrapper = name && WRAPPERS[name];
  if (!wrapper) return respelled(words);
  const args = words.slice(name.split(' ').length);
  if (name === 'command' && /^-[vV]$/.test(args[0] ?? '')) return undefined;
  const inner = skipOptions(args, wrapper.valued).slice(wrapper.operands);
  const isBare = (name === 'env' || name === 'time') && inner.length === args.length;
  return { words: inner, faithful: wrapper.faithful ?? isBare };
}

/** The shell text that a command is given to run, as by `bash -c`. */
export function scriptIn([program = '', ...args]: string[], input?: string): string | undefined {
  if (program === 'eval') return args.join(' ');
  if (!/^(?:ba|da|z|k)?sh$/.test(program)) return undefined;
  const flag = args.findIndex((arg) => /^-[a-z]*c[a-z]*$/.test(arg));
  return flag >= 0 ? skipOptions(args.slice(flag + 1), '-o')[0] : input;
}
