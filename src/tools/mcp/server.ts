import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../core/errors.ts';
import { clip, listSome, oneLine } from '../../core/text.ts';
import { ruleAgainstTool } from '../../policy/decide.ts';
import type { Redactor } from '../../secrets/redactor.ts';
import { DiskCache } from '../../store/disk-cache.ts';
import { projectDir } from '../../store/paths.ts';
import type { McpServerSetting } from '../../store/settings/schema.ts';
import type { Link } from './client.ts';
import { type Host, targetOf } from './config.ts';
import { functionNamesOf } from './names.ts';

const DEFAULT_CALL_SECONDS = 60;
const LONGEST_CALL_MS = 24 * 3600 * 1000;
const MOST_TOOLS = 2000;
const LONGEST_DESCRIPTION = 2000;
const LONGEST_FAILURE = 1500;

export interface McpTool {
  /** `server__tool` */
  name: string;
  /** What the server calls it. */
  own: string;
  description: string;
  parameters: Record<string, unknown>;
}

/** One configured server. It connects when asked to, and again after it was lost. */
export class McpServer {
  private known?: McpTool[];
  private link?: Link;
  private opening?: Promise<Link>;
  private isClosed = false;
  private readonly redactor: Redactor;
  private readonly cache: DiskCache<McpTool[]>;

  constructor(
    readonly name: string,
    readonly prefix: string,
    readonly setting: McpServerSetting,
    private readonly host: Host,
  ) {
    this.redactor = host.secrets.redactor;
    this.cache = new DiskCache(path.join(projectDir(host.project.root), 'mcp', `${prefix}.json`));
  }

  /** Until the server answers, what it listed last time: so a first request need not wait. Less those denied. */
  get tools(): McpTool[] | undefined {
    this.known ??= this.cache.get(this.setting);
    return this.known?.filter(({ name, own }) => !this.ruleAgainst(name, own));
  }

  get instructions(): string {
    return clip(this.redactor.redact(this.link?.instructions ?? ''), LONGEST_DESCRIPTION);
  }

  /** Says which of its tools were left out, if any. */
  get flaw(): string | undefined {
    const names = listSome([...(this.link?.unusable ?? [])].map((name) => oneLine(this.redactor.redact(name), 60)));
    return names ? `Left out of "${this.name}", for a schema that is not that of an object: ${names}.` : undefined;
  }

  get isOff(): boolean {
    return Boolean(this.setting.disabled || this.ruleAgainst(`${this.prefix}__*`, '*'));
  }

  find(name: string): McpTool | undefined {
    return this.known?.find((tool) => tool.name === name);
  }

  connect(): Promise<Link> {
    if (!this.opening || this.link?.isLost) {
      const lost = this.link;
      this.link = undefined;
      const opening: Promise<Link> = this.open(lost).catch((error) => {
        // While a failed link closes, another call may have opened the next, which must not be lost track of.
        if (this.opening === opening) [this.opening, this.link] = [undefined, undefined];
        throw this.failure(error);
      });
      this.opening = opening;
    }
    return this.opening;
  }

  /** Undefined if it is still starting after `seconds`, which it goes on with. */
  async connectWithin(seconds: number, signal = new AbortController().signal): Promise<Link | undefined> {
    const waiting = new AbortController();
    const timeUp = sleep(seconds * 1000, undefined, { signal: AbortSignal.any([signal, waiting.signal]) });
    return Promise.race([this.connect(), timeUp]).finally(() => waiting.abort());
  }

  async call(own: string, input: Record<string, unknown>, signal: AbortSignal) {
    // Other programs count this setting in seconds or in milliseconds.
    const { timeout = DEFAULT_CALL_SECONDS } = this.setting;
    const limit = Math.min(timeout < 1000 ? timeout * 1000 : timeout, LONGEST_CALL_MS);
    const link = await this.connect();
    return link.call(own, input, limit, signal).catch((error) => Promise.reject(this.failure(error)));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.link?.close();
  }

  private async open(lost: Link | undefined): Promise<Link> {
    const target = targetOf(this.setting, this.host);
    const [{ Link }] = await Promise.all([import('./client.ts'), lost?.close()]);
    if (this.isClosed) throw new Error('It was stopped.');
    const link = new Link(target, {
      name: this.name,
      onTools: (listed) => this.learn(listed),
      onSecrets: (values) => this.redactor.add(values),
    });
    this.link = link;
    await link.open();
    return link;
  }

  private learn(listed: { name: string; description?: string; inputSchema: Record<string, unknown> }[]): void {
    const tools = [...new Map(listed.slice(0, MOST_TOOLS).map((tool) => [tool.name, tool])).values()];
    const names = functionNamesOf(
      this.prefix,
      tools.map(({ name }) => name),
    );
    this.known = tools.map(({ name: own, description = '', inputSchema }, index) => ({
      name: names[index] ?? own,
      own,
      description: clip(this.redactor.redact(description), LONGEST_DESCRIPTION),
      parameters: JSON.parse(JSON.stringify(inputSchema), (_, value) =>
        typeof value === 'string' ? this.redactor.redact(value) : value,
      ),
    }));
    this.cache.set(this.setting, this.known);
  }

  private ruleAgainst(name: string, own: string): string | undefined {
    return ruleAgainstTool({ name, spelled: `${this.name}__${own}` }, this.host.settings.deny);
  }

  private failure(error: unknown): Error {
    return new Error(clip(this.redactor.redact(messageOf(error)), LONGEST_FAILURE));
  }
}
