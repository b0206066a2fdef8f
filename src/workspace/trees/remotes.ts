// `git fetch` in the sandbox. Belay fetches from the user's remotes itself, so that no credential has to go in, and the
// model's git then fetches from a local mirror of the answer.
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { objectsPathInside } from '../../sandbox/sandbox.ts';
import type { Sandbox } from '../../sandbox/types.ts';
import { ExitError, line, userGit } from '../git/git.ts';
import { commonDir } from '../project.ts';
import type { Settings } from '../state/read.ts';
import type { Fetched, FetchRequest, Project } from '../types.ts';

const QUIETLY = ['--quiet', '--no-tags', '--no-write-fetch-head', '--no-recurse-submodules', '--no-auto-gc', '--prune'];
const REF_WORD = /^\+?(?:refs\/)?(\w[\w-]*(?:[./][\w-]+)*)(?::|$)/;

export class Remotes {
  /** The ids that remotes were seen to have. */
  readonly fetched = new Set<string>();

  constructor(
    private readonly project: Project,
    private readonly run: string,
    private readonly sandbox: Sandbox,
    /** As the model's git has them. */
    private readonly settings: () => Promise<Settings>,
  ) {}

  /** Mirrors the remotes that a command names, or else all, and gives the variables that lead its git to the mirrors. */
  async mirror({ words, mayReach, signal }: FetchRequest): Promise<Fetched> {
    const settings = await this.settings();
    const remotes = settings.flatMap(([key, url]) => {
      const name = /^remote\.(.+)\.url$/.exec(key)?.[1];
      return name && mayReach(url) ? { name, url } : [];
    });
    const named = remotes.filter(({ name }) => words.includes(name));
    const variables: Settings = [];
    const failures: string[] = [];
    for (const { name, url } of named.length ? named : remotes) {
      const configured = settings.flatMap(([key, value]) => (key === `remote.${name}.fetch` ? value : []));
      try {
        const mirror = await this.writeMirror(name, await this.fetch(name, this.sourcesOf(configured, words), signal));
        const at = variables.length / 2;
        variables.push([`GIT_CONFIG_KEY_${at}`, `url.${mirror}.insteadOf`], [`GIT_CONFIG_VALUE_${at}`, url]);
      } catch (error) {
        if (!(error instanceof ExitError)) throw error;
        failures.push(`${name}: ${error.stderr.replace(/(:\/\/)[^/\s]*@/g, '$1').trim()}`);
      }
    }
    return { env: { ...Object.fromEntries(variables), GIT_CONFIG_COUNT: String(variables.length / 2) }, failures };
  }

  private get shallowFile(): string {
    return path.join(commonDir(this.project), 'shallow');
  }

  /** What the user fetches, and any other ref that the command may name. A pattern that fits nothing is no error. */
  private sourcesOf(configured: string[], words: string[]): string[] {
    const usual = configured.flatMap((spec) => /^\+?refs\/([^:]+)/.exec(spec)?.[1] ?? []);
    const asked = words.flatMap((word) => REF_WORD.exec(word)?.[1] ?? []).filter((name) => !name.endsWith('.lock'));
    const all = [
      ...usual,
      ...(existsSync(this.shallowFile) ? [] : ['tags/*']),
      ...asked.flatMap((name) => [`heads/${name}*`, ...(name.includes('/') ? [`${name}*`] : [])]),
    ];
    return [...new Set(all)];
  }

  /** The user's own remote-tracking refs stay as they are, until `apply`. Gives the mirror's `packed-refs`. */
  private async fetch(remote: string, sources: string[], signal: AbortSignal): Promise<string> {
    const git = userGit(this.project.root);
    const prefix = `refs/belay/${this.run}/remotes/${remote}/`;
    const specs = sources.map((source) => `+refs/${source}:${prefix}${source}`);
    // With no terminal, neither git nor ssh can ask for a password.
    const options = { signal, detached: true, env: { GIT_TERMINAL_PROMPT: '0' } };
    await git(['fetch', ...QUIETLY, '--refmap=', '--', remote, ...specs], options);
    const listed = await line(git(['for-each-ref', '--format=%(objectname) %(refname)', prefix]));
    for (const [id] of listed.matchAll(/^\w+/gm)) this.fetched.add(id);
    return listed && `${listed.replaceAll(` ${prefix}`, ' refs/')}\n`;
  }

  private async writeMirror(remote: string, refs: string): Promise<string> {
    const { sandbox, project } = this;
    const dir = `${sandbox.scratch}/belay-remotes/${encodeURIComponent(remote)}.git`;
    const format = `[core]\nrepositoryformatversion = 1\nbare = true\n[extensions]\nobjectformat = ${project.objectFormat}\n`;
    const files = {
      HEAD: 'ref: refs/heads/main\n',
      config: format,
      'refs/.keep': '',
      'packed-refs': refs,
      'objects/info/alternates': `${objectsPathInside(sandbox.spec)}\n`,
      ...(existsSync(this.shallowFile) && { shallow: readFileSync(this.shallowFile, 'utf8') }),
    };
    for (const [name, text] of Object.entries(files)) await sandbox.files.write(`${dir}/${name}`, Buffer.from(text));
    return dir;
  }
}
