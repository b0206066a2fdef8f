/** What a command may reach beyond its tree. */
export interface Access {
  network: boolean;
  /** Ports on the user's machine. */
  ports: number[];
  secrets: boolean;
  /** Without `network`: the hosts that Belay's proxy lets it reach, each as in a `network:<host>` grant. */
  hosts?: string[];
  /** And the kinds of registry, such as `npm`. The user's settings say which hosts those are. */
  registries?: string[];
  /** Hosts that the proxy refuses even so. */
  closedHosts?: string[];
  /** Real paths of the user's folders that it may write to. */
  folders?: string[];
}

/** What this machine offers. */
export interface Confinement {
  kind: 'bubblewrap' | 'landlock' | 'seatbelt' | 'none';
  overlays: boolean;
  /** `version` is the kernel's ABI. Without a broker, commands have sockets only with the network. */
  landlock?: { version: number; hasBroker: boolean };
  /** With `none` or `landlock`: why there is nothing stronger, and how to get it. */
  remedy?: string;
}

export interface CommandOptions {
  /** From the tree's root. */
  cwd?: string;
  env?: Record<string, string>;
  access?: Partial<Access>;
  timeoutSeconds?: number;
  /** Aborting ends the command and all that it started. The result then has `ending: 'aborted'`. */
  signal?: AbortSignal;
  onOutput?(text: string): void;
  /** Asks for each port that the command listens on to be opened to the user, at `hostPort` on their loopback. */
  onListening?(port: number, hostPort: number): void;
  /** How many bytes of output to keep: half from its head, half from its tail. */
  keepBytes?: number;
}

export interface CommandResult {
  ending: 'exited' | 'timeout' | 'aborted';
  exitCode: number;
  /** Standard output and error, interleaved. A line in the middle says how much was left out, if any. */
  output: string;
  totalBytes: number;
  seconds: number;
}

export interface FileInfo {
  kind: 'file' | 'directory' | 'other';
  size: number;
  /** Absolute, with every symlink followed. */
  realPath: string;
}

/**
 * Files as commands see them. The work is done inside the confinement, so no symlink can lead Belay out.
 * Paths are absolute or from the tree's root. Failures carry the system's `code`.
 */
export interface SandboxFiles {
  /** Undefined if nothing is there. */
  stat(path: string): Promise<FileInfo | undefined>;
  /** Where a path leads, whether or not its last parts exist. */
  resolve(path: string): Promise<string>;
  read(path: string, range?: { start: number; length: number }): Promise<Buffer>;
  /** Makes missing folders, and keeps an existing file's mode. */
  write(path: string, content: Uint8Array): Promise<void>;
  /** Nothing, if it cannot be read. */
  list(folder: string): Promise<string[]>;
  remove(path: string): Promise<void>;
  /** Sets when each file was last changed, in milliseconds. It passes over those that it cannot. */
  date(dates: [path: string, modified: number][]): Promise<void>;
}

export type Rights = 'write' | 'read' | 'none';

/** One tree's confinement. It lives as long as the run, so a server started by one command answers the next. */
export interface Sandbox {
  /** The tree's root, as commands see it. */
  readonly root: string;
  /** A private folder for temporary files, as commands see it. */
  readonly scratch: string;
  readonly files: SandboxFiles;
  readonly spec: SandboxSpec;
  /** For each provided path that is an overlay, the place that holds only what commands have written there. */
  readonly layers: ReadonlyMap<string, string>;
  /** Where commands can read the tree without the overlays of its data folders. */
  readonly bareTree: string;
  /** Where `scratch` lies outside the sandbox. */
  readonly scratchOnHost: string;
  /** The hosts that Belay's proxy refused to the last command that used it, each as `name:port`. */
  readonly refusedHosts: string[];
  /** Where commands find a folder of the user's. Without mounts, they get a copy of a Python environment elsewhere. */
  pathInside(folder: string): string;
  /** What a command with this access may do with a path. With `none`, it cannot get at what the user has there. */
  rightsOn(file: string, access?: Partial<Access>): Rights;
  /** Runs a bash command with no input and no terminal. It rejects only if the sandbox itself fails. */
  run(command: string, options?: CommandOptions): Promise<CommandResult>;
  /** Ends every process in it. */
  close(): Promise<void>;
}

/** What a sandbox is made of. Relative paths are from the root of the checkout and of the tree alike. */
export interface SandboxSpec {
  confinement: Confinement;
  /** The user's checkout. Where the system allows, commands see the tree at this path. */
  checkout: string;
  tree: string;
  /** An empty folder for the sandbox's own use: scratch space, overlay layers and copies. */
  stateDir: string;
  /** The checkout's ignored files and folders. Each appears in the tree, privately writable. */
  provided: string[];
  /** Folders that are provided but for the listed files, which the tree has itself. */
  dataFolders?: ReadonlyMap<string, string[]>;
  /** Folders of the checkout that appear in the tree but cannot be changed, such as submodules. */
  readOnly: string[];
  /** Secret files, inside provided folders too. They appear only to commands with `access.secrets`. */
  secretFiles: string[];
  /** The user's git objects. Commands can read them at `objectsPathInside(spec)`. */
  objects: string;
  /** A variable that holds one of `secretValues` counts as secret, whatever it is called. */
  settings: { read: string[]; write: string[]; env: string[]; secretValues?: string[] };
  /** Variables that no command gets, whatever they are called: the model's key. */
  withheld: string[];
}
