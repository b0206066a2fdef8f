import type { CommandResult, FileInfo } from './types.ts';

export interface RunRequest {
  command: string;
  cwd: string;
  env: Record<string, string>;
  timeoutSeconds?: number;
  keepBytes: number;
  /** Whether to send `output` messages. */
  stream: boolean;
  /** Whether to send `listening` messages. */
  watchPorts: boolean;
}

/** What Belay may ask of a supervisor. */
export interface Methods {
  run(request: RunRequest): CommandResult;
  stat(path: string): FileInfo | undefined;
  resolve(path: string): string;
  read(path: string, range?: { start: number; length: number }): Uint8Array;
  write(path: string, content: Uint8Array): void;
  list(folder: string): string[];
  remove(path: string): void;
  date(dates: [path: string, modified: number][]): void;
  /** Makes each path a symlink to its target, unless something is there already. */
  link(links: [path: string, target: string][]): void;
  /** Removes each path that still is a symlink to its target. */
  unlink(links: [path: string, target: string][]): void;
  /** Listens on this loopback port, and hands each connection to Belay. */
  listen(port: number): void;
  unlisten(port: number): void;
}

export type Request =
  | { type: 'call'; id: number; method: keyof Methods; args: unknown[] }
  | { type: 'abort'; id: number }
  /** Comes with a socket, to be joined to this loopback port. */
  | { type: 'connection'; port: number };

export type Progress = { type: 'output'; id: number; text: string } | { type: 'listening'; id: number; port: number };

export type Reply =
  | Progress
  | { type: 'ready' }
  | { type: 'result'; id: number; value: unknown }
  | { type: 'error'; id: number; message: string; code?: string }
  /** Comes with a socket that connected to this port. */
  | { type: 'connection'; port: number };
