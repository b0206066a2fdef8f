import { existsSync, mkdirSync } from 'node:fs';
import path from 'node:path';
import { ServiceError } from '../core/errors.ts';
import { bubblewrap, readable, systemMounts, writable } from './backends/bubblewrap.ts';
import { landlockPrefix } from './backends/landlock.ts';
import type { Layout } from './backends/layout.ts';
import { linuxLayout, OBJECTS_INSIDE } from './backends/linux.ts';
import { seatbeltPrefix } from './backends/seatbelt.ts';
import { unmountedLayout } from './backends/unmounted/layout.ts';
import { Connection, unfinished } from './connection.ts';
import { confinedEnvironment } from './environment.ts';
import { whyClosed } from './folders.ts';
import { Routes } from './network/routes.ts';
import { findProgram, resolved, searchPath } from './paths.ts';
import { Previews } from './previews.ts';
import { installationOf, isSystemPath } from './toolchains.ts';
import type {
  Access,
  CommandOptions,
  CommandResult,
  Confinement,
  Rights,
  Sandbox,
  SandboxFiles,
  SandboxSpec,
} from './types.ts';

const NO_ACCESS: Access = { network: false, ports: [], secrets: false, hosts: [], folders: [] };

/** Commands with the same access share a confinement, started on first use. All of them see the same files. */
class TreeSandbox implements Sandbox {
  readonly root: string;
  readonly scratch: string;
  readonly scratchOnHost: string;
  readonly layers: ReadonlyMap<string, string>;
  readonly bareTree: string;
  refusedHosts: string[] = [];
  private readonly routes: Routes;
  private readonly connections = new Map<string, { connection: Connection; ready: Promise<unknown> }>();
  private readonly previews = new Previews();
  private secretReaders = 0;
  private isClosed = false;

  constructor(
    readonly spec: SandboxSpec,
    private readonly layout: Layout,
  ) {
    this.routes = new Routes(spec);
    this.root = layout.root;
    this.scratch = layout.scratch;
    this.scratchOnHost = path.join(spec.stateDir, 'tmp');
    this.layers = layout.overlaid?.layers ?? new Map();
    this.bareTree = layout.overlaid?.bareTree ?? layout.root;
  }

  readonly files: SandboxFiles = {
    stat: async (file) => (await this.connect()).call('stat', this.absolute(file)),
    resolve: async (file) => (await this.connect()).call('resolve', this.absolute(file)),
    read: async (file, range) => Buffer.from(await (await this.connect()).call('read', this.absolute(file), range)),
    write: async (file, content) => (await this.connect()).call('write', this.absolute(file), content),
    list: async (folder) => (await this.connect()).call('list', this.absolute(folder)),
    remove: async (file) => (await this.connect()).call('remove', this.absolute(file)),
    date: async (dates) => {
      const absolute = dates.map(([file, modified]): [string, number] => [this.absolute(file), modified]);
      await (await this.connect()).call('date', absolute);
    },
  };

  async run(command: string, options: CommandOptions = {}): Promise<CommandResult> {
    const { network = false, secrets = false, folders = [] } = options.access ?? {};
    for (const folder of folders) {
      const fault = whyClosed(folder, this.spec.checkout);
      if (fault) return unfinished('exited', `Not run: ${folder} ${fault}, so no \`folder:\` grant opens it.\n`);
      mkdirSync(folder, { recursive: true });
    }
    const route = await this.routes.for(options.access ?? {});
    const ports = network ? [] : [...new Set([...(options.access?.ports ?? []), ...route.ports])].sort();
    const access = { network, ports, secrets, hosts: route.hosts, folders };
    const connection = await this.connect(access);
    const isPrivate = this.layout.hasPrivateLoopback && !network;
    if (isPrivate) await this.previews.shareWith(connection);

    const previews = new Map<number, ReturnType<Previews['open']>>();
    const preview = (port: number) => {
      if (previews.has(port)) return;
      const opening = this.previews.open(connection, port, isPrivate);
      previews.set(port, opening);
      opening.then(({ hostPort }) => options.onListening?.(port, hostPort)).catch(() => previews.delete(port));
    };

    if (secrets) await this.countSecretReader(+1);
    try {
      return await connection.run(command, {
        ...options,
        cwd: path.resolve(this.root, options.cwd ?? ''),
        env: { ...route.adapt(this.environment(access)), ...options.env },
        onListening: options.onListening && preview,
      });
    } finally {
      if (route.refused) this.refusedHosts = [...route.refused];
      await Promise.allSettled([...previews.values()].map(async (opening) => this.previews.close(await opening)));
      if (secrets && !this.isClosed) await this.countSecretReader(-1);
    }
  }

  pathInside(folder: string): string {
    return this.layout.pathInside?.(folder) ?? folder;
  }

  rightsOn(file: string, access: Partial<Access> = {}): Rights {
    return this.layout.rightsOn(file, { ...NO_ACCESS, ...access });
  }

  async close(): Promise<void> {
    if (this.secretReaders > 0) await this.countSecretReader(-this.secretReaders);
    this.isClosed = true;
    await Promise.all([...this.connections.values()].map(({ connection }) => connection.close()));
    await this.routes.close();
    this.layout.close();
  }

  /** A confinement that a command has killed starts afresh, on the same files. */
  async connect(access = NO_ACCESS): Promise<Connection> {
    if (this.isClosed) throw new ServiceError('The sandbox is closed.');
    const key = JSON.stringify(access);
    let entry = this.connections.get(key);
    if (!entry?.connection.isAlive) {
      const connection = new Connection(this.layout.launch(access), this.scratch, this.layout.killSignal);
      const ports = this.layout.hasPrivateLoopback ? access.ports : [];
      const ready = connection.ready.then(() => Promise.all(ports.map((port) => connection.bridge(port, port))));
      entry = { connection, ready };
      this.connections.set(key, entry);
    }
    await entry.ready;
    return entry.connection;
  }

  private absolute(file: string): string {
    return path.isAbsolute(file) ? file : `${this.root}/${file}`;
  }

  private environment(access: Access): Record<string, string> {
    const { withheld, settings } = this.spec;
    const env = confinedEnvironment(
      withheld,
      (name) => access.secrets || settings.env.includes(name),
      settings.secretValues,
    );
    return { ...env, ...this.layout.adapt(env, access), TMPDIR: this.scratch };
  }

  /** While a command may read secret files, the tree holds symlinks to them. For all others those lead nowhere. */
  private async countSecretReader(change: number): Promise<void> {
    this.secretReaders += change;
    const links = this.spec.secretFiles.map((file): [string, string] => [
      this.absolute(file),
      this.layout.secretPath(file),
    ]);
    await (await this.connect()).call(this.secretReaders > 0 ? 'link' : 'unlink', links);
  }
}

export async function openSandbox(given: SandboxSpec): Promise<Sandbox> {
  const bare = (entries: string[]) => entries.map((entry) => entry.replace(/\/$/, ''));
  const spec = { ...given, provided: bare(given.provided), readOnly: bare(given.readOnly) };
  const { rgPath } = await import('@vscode/ripgrep');
  const layOut = spec.confinement.kind === 'bubblewrap' ? linuxLayout : unmountedLayout;
  const sandbox = new TreeSandbox(spec, await layOut(spec, rgPath));
  try {
    await sandbox.connect();
  } catch (error) {
    await sandbox.close();
    throw error;
  }
  return sandbox;
}

/** Where commands can read the user's git objects, those that the user's store borrows included. */
export function objectsPathInside(spec: Pick<SandboxSpec, 'confinement' | 'objects'>): string {
  return spec.confinement.kind === 'bubblewrap' ? OBJECTS_INSIDE : spec.objects;
}

/** An argv prefix for one short command that sees only system folders, git and these real paths. */
export function confinedPrefix(confinement: Confinement, paths: { read: string[]; write: string[] }): string[] {
  if (confinement.kind === 'none') return [];
  const gitFolders = searchPath().filter((folder) => existsSync(path.join(folder, 'git')));
  const git = findProgram('git') ?? '/usr/bin/git';
  const gitFiles = [...gitFolders.slice(0, 1), installationOf(path.dirname(git)) ?? git];
  const read = [...gitFiles.filter((file) => !isSystemPath(file)), ...paths.read];
  const real = { read: read.map(resolved), write: paths.write.map(resolved) };
  if (confinement.landlock) return landlockPrefix(confinement.landlock, real);
  if (confinement.kind === 'seatbelt') return seatbeltPrefix(real);
  const mounts = [
    ...systemMounts(),
    ...read.map((file) => readable(file)),
    ...paths.write.map((file) => writable(file)),
  ];
  return bubblewrap(mounts, { network: false });
}
