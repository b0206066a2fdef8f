// A hint sends the model to the user for a grant, so each needs more than telling words: the sandbox must really keep
// the command from the very thing that the failure is about.
import { accessSync, constants, existsSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { listSome } from '../core/text.ts';
import { isSecretVariable } from '../secrets/variables.ts';
import { placesOfCredentials } from './credentials.ts';
import { isWithin, readIfAllowed, resolved } from './paths.ts';
import { listeningSockets } from './supervisor/processes.ts';
import type { Access, Sandbox } from './types.ts';

interface HintFacts {
  /** With it, hidden files and variables are recognised too. */
  sandbox?: Pick<Sandbox, 'spec' | 'root' | 'layers' | 'refusedHosts' | 'rightsOn'>;
  /** What the command was given. */
  access?: Partial<Access>;
}

const either = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join('|'));

const OFFLINE = either(
  /\b(EAI_AGAIN|ENETUNREACH|getaddrinfo ENOTFOUND|UnknownHostException)\b|[Nn]etwork is unreachable/,
  /Temporary failure (in name resolution|resolving)|(Could not|Couldn't) resolve (host|proxy)/,
  /dial tcp: lookup |nodename nor servname|Unknown host \S+\.\w+/,
);
const UNRESOLVED =
  /(?:EAI_AGAIN|ENOTFOUND|resolve host:?|lookup|HostException:|Unknown host|host=) ?'?([a-z\d-]+(?:\.[a-z\d-]+)+)/i;
const PROXY_REFUSAL = /\b403\b|[Pp]roxy|[Tt]unnel|Forbidden|No matching distribution/;
const REFUSED = /ECONNREFUSED|[Cc]onnection (to \S+ )?refused|(Failed|Couldn't|Could not|Can't) connect to/;
const LOCAL_PORT = /(?:localhost|127\.0\.0\.1|::1)[\]'")]*(?:[:/]|,? port[ =]|, )(\d{2,5})\b/;
const DATABASE_PORTS = [1433, 3306, 5432, 5672, 6379, 9092, 9200, 11211, 27017];
/** As package managers word it. A bare 401 is more likely the project's own. */
const UNAUTHORIZED = either(
  /npm (error|ERR!) code E(40[17]|NEEDAUTH)|ERR_PNPM_FETCH_40[17]|YN0041|error (Error: )?(GET )?https?:.*\b401\b|error: GET https?:.* - 401/,
  /User for \S+: |WARNING: 401 Error|HTTP error 401 while getting|Authorization error accessing/,
  /lack of valid authentication credentials|HTTP status client error \(401 /,
  /no token found for|token rejected for|authenticated registries require a credential-provider|HTTP response from `.*got 401/,
  /: reading https?:\S+: 401 |Could not transfer (artifact|metadata) .*\b40[17]\b|Could not GET .*status code 401/,
  /Authentication is required for \S+\.|URL required authentication|error NU1301:.*\b401\b|HTTP 401 UNAUTHORIZED for channel/,
);
const READ_ONLY = /\bEROFS\b|[Rr]ead-only file system/;
/** Landlock's word, and Seatbelt's. */
const DENIED = /\bE(ACCES|PERM)\b|[Pp]ermission denied|[Oo]peration not permitted|AccessDeniedException/;
const BUSY = /\bEBUSY\b|Device or resource busy/;
const ABSENT = /\bENOENT\b|[Nn]o such file|not found|does not exist|[Cc]annot find|[Cc]ould(n't| not) (find|open|read)/;
const UNSET =
  /\b(not (set|defined|found|present|provided)|missing|required|undefined|unset|unbound|KeyError|must be set)\b/i;
const UDP_REFUSED = /\b(send|sendmsg|sendto) EPIPE|write udp.*broken pipe|\.sendto\(|DatagramSocket.*send/;
const NO_TERMINAL = /out of pty devices|\b(openpty|forkpty|posix_openpt)\b|\/dev\/pts\b|pseudo-?terminal/i;
const PORT_TAKEN = /\bEADDRINUSE\b|[Aa]ddress already in use/;
const CROSS_DEVICE = /\bEXDEV\b|[Cc]ross-device link/;
const PATH = /(?<![\w.:/~@+-])(?:[\w.@+-]*(?:\/[\w.@+-]+)+|\.\w[\w.-]*|[\w-]+\.[a-z]\w*)/g;
/** A test's own source, as runners quote it, and the text that it hoped for. */
const QUOTED_TEST = either(
  /^\s*(>|>? *\d+ ?\||Expected( \w+)?:|[✓✔]|ok \d+ ).*/,
  /\bassert ('.*?'|".*?") (?=in |== )|\bto (throw|contain|include|match)\b.*?(?=but got|$)/,
);

const LONGEST_LINE = 1000;
/** So many characters may stand between a complaint and the path that it is about. */
const GAP = { before: 16, after: 48 };

function allow(grant: string): string {
  return `The \`${grant}\` grant lifts this (\`--allow ${grant}\`, or "allow" in .agentrc).`;
}

/** The narrowest grant that a hint names. */
export function grantIn(hint = ''): string | undefined {
  return (hint.match(/`([^`]+)` opens that host alone/) ?? hint.match(/The `([^`]+)` grant /))?.[1];
}

/** The paths that lines with this complaint are about. A traceback on the same line names others. */
function subjectsOf(lines: string[], complaint: RegExp): string[] {
  const subjects = lines.flatMap((line) => {
    const found = complaint.exec(line);
    if (!found) return [];
    const paths = [...line.matchAll(PATH)];
    const end = found.index + found[0].length;
    const before = paths.findLast(({ index }) => index < found.index);
    const after = paths.find(({ index }) => index >= end);
    return [
      before && found.index - before.index - before[0].length <= GAP.before ? before[0] : [],
      after && after.index - end <= GAP.after ? after[0] : [],
    ].flat();
  });
  return [...new Set(subjects.map((file) => file.replace(/\.$/, '')))];
}

function refusedHostHint(lines: string[], { sandbox, access }: HintFacts): string | undefined {
  if (!isNarrow(access)) return undefined;
  const refused = sandbox?.refusedHosts.map((host) => host.replace(/:(443|80)$/, '')) ?? [];
  const named = refused.filter((host) => lines.some((line) => line.includes(host.replace(/:\d+$/, ''))));
  const hosts = named.length > 0 || !lines.some((line) => PROXY_REFUSAL.test(line)) ? named : refused;
  return hosts[0] && `The sandbox refused the connection to ${listSome(hosts)}. ${allow(`network:${hosts[0]}`)}`;
}

function isNarrow({ network, hosts = [], registries = [] }: Partial<Access> = {}): boolean {
  return !network && hosts.length + registries.length > 0;
}

function networkHint(lines: string[], { access }: HintFacts): string | undefined {
  // No network has a name that ends so.
  const failures = lines.filter((line) => OFFLINE.test(line) && !/\.invalid\b/.test(line));
  if (access?.network || failures.length === 0) return undefined;
  if (isNarrow(access)) {
    return `The sandbox reaches granted hosts only through its proxy, and this program ignores HTTPS_PROXY. ${allow('network')}`;
  }
  const host = failures.flatMap((line) => line.match(UNRESOLVED)?.[1] ?? [])[0];
  return `The sandbox has no network. ${allow('network')}${host ? ` \`network:${host}\` opens that host alone.` : ''}`;
}

function credentialsHint(lines: string[], { access }: HintFacts): string | undefined {
  if (!lines.some((line) => UNAUTHORIZED.test(line))) return undefined;
  const places = listSome(placesOfCredentials().map((place) => place.replace(`${homedir()}/`, '~/')));
  if (!places)
    return 'The registry wants credentials, and your settings for the package manager have none. Log in with it.';
  if (access?.secrets) return `The registry refused the credentials in ${places}. Renew them, or log in again.`;
  return `The registry wants credentials, and the sandbox withholds those in ${places}. ${allow('secrets')}`;
}

/** A refused connection is as likely a server of the project's own that is not up, so the port has to be telling. */
function portHint(lines: string[], { access, sandbox }: HintFacts): string | undefined {
  const isRefusal = (line: string) => REFUSED.test(line) || (/connect/i.test(line) && DENIED.test(line));
  if (access?.network || !lines.some(isRefusal)) return undefined;
  const named = lines.flatMap((line) => line.match(LOCAL_PORT)?.[1] ?? []).map(Number);
  const closed = named.filter((port) => !access?.ports?.includes(port));
  const inUse = closed.length > 0 ? [...listeningSockets().values(), ...DATABASE_PORTS] : [];
  const port = closed.find((candidate) => inUse.includes(candidate));
  const grant = sandbox && isNarrow(access) ? `network:127.0.0.1:${port}` : `port:${port}`;
  return port ? `The sandbox cannot reach port ${port} of this machine. ${allow(grant)}` : undefined;
}

function takenPortHint(lines: string[], { sandbox }: HintFacts): string | undefined {
  if (!sandbox || sandbox.spec.confinement.kind === 'bubblewrap') return undefined;
  const named = lines.filter((line) => PORT_TAKEN.test(line)).flatMap((line) => line.match(/\b\d{4,5}\b/g) ?? []);
  const port = named.find((candidate) => [...listeningSockets().values()].includes(Number(candidate)));
  return (
    port &&
    `Here the sandbox shares this machine’s ports, and ${port} is taken. Stop the server that has it, be it a background job or your own.`
  );
}

/** What Landlock's back end lacks beside bubblewrap's. */
function landlockHint(lines: string[], { sandbox, access }: HintFacts): string | undefined {
  const landlock = sandbox?.spec.confinement.landlock;
  if (!landlock) return undefined;
  const says = (pattern: RegExp) => lines.some((line) => pattern.test(line));
  if (landlock.version < 2 && says(CROSS_DEVICE)) {
    return 'Before Linux 5.19, Landlock lets no file be moved or linked to another folder. `belay doctor` says how to get bubblewrap.';
  }
  if (
    says(NO_TERMINAL) &&
    says(either(DENIED, /out of pty|failed/)) &&
    sandbox.rightsOn('/dev/pts', access) !== 'write'
  ) {
    return 'Landlock cannot open new terminals to commands without opening yours too. List /dev/pts under "sandbox.write" in .agentrc to do that.';
  }
  if (access?.network) return undefined;
  if (
    !landlock.hasBroker &&
    lines.some((line) => DENIED.test(line) && /\b(listen|socket|connect|dial)\b/i.test(line))
  ) {
    return `On this machine the sandbox has no sockets, not even on loopback. ${allow('network')}`;
  }
  const isUdp = says(UDP_REFUSED) && says(/EPIPE|[Bb]roken pipe/);
  return isUdp ? `Under Landlock the sandbox sends no UDP, not even on loopback. ${allow('network')}` : undefined;
}

function secretFileHint(lines: string[], { sandbox, access }: HintFacts): string | undefined {
  if (access?.secrets) return undefined;
  const subjects = [...subjectsOf(lines, ABSENT), ...subjectsOf(lines, UNSET)];
  const words = new Set(lines.filter((line) => UNSET.test(line)).flatMap((line) => line.split(/\W+/)));
  // A relative path may be from any folder of the project.
  const names = (file: string, subject: string) =>
    path.isAbsolute(subject)
      ? path.normalize(subject) === path.join(sandbox?.root ?? path.dirname(subject), file)
      : `/${file}`.endsWith(`/${subject.replace(/^(\.\.?\/)+/, '')}`);
  const isNeeded = (file: string) =>
    subjects.some((subject) => names(file, subject)) ||
    (sandbox && words.size > 0 && variablesIn(path.join(sandbox.spec.checkout, file)).some((name) => words.has(name)));
  const file = (sandbox?.spec.secretFiles ?? ['.env']).find(isNeeded);
  return file && `The sandbox hides ${file}, as a secret file. ${allow('secrets')}`;
}

/** The names that a dotenv file sets. */
export function variablesIn(file: string): string[] {
  if (!/\.env\b/.test(path.basename(file))) return [];
  return readIfAllowed(file)?.match(/(?<=^(?:export )?)[A-Z][A-Z0-9_]{2,}(?= *=)/gm) ?? [];
}

function variableHint(lines: string[], { sandbox, access }: HintFacts): string | undefined {
  if (access?.secrets) return undefined;
  const names = lines.filter((line) => UNSET.test(line)).flatMap((line) => line.match(/\b[A-Z][A-Z0-9_]+\b/g) ?? []);
  const listed = [...(sandbox?.spec.settings.env ?? []), ...(sandbox?.spec.withheld ?? [])];
  const name = names.find((word) => {
    const value = process.env[word];
    return value && !listed.includes(word) && isSecretVariable(word, value);
  });
  return (
    name && `The sandbox withholds ${name}, as it looks secret. List it under "sandbox.env" in .agentrc to pass it on.`
  );
}

/** Whether the user could do it. What is not there yet would be made in the nearest folder that is. */
function userMay(file: string, mode: number): boolean {
  if (mode === constants.W_OK && !existsSync(file)) return userMay(path.dirname(file), mode);
  try {
    accessSync(file, mode);
    return !/^\/(proc|sys|dev)(\/|$)/.test(file);
  } catch {
    return false;
  }
}

function hiddenPathHint(lines: string[], { sandbox, access }: HintFacts): string | undefined {
  if (!sandbox) return undefined;
  const { kind } = sandbox.spec.confinement;
  const hidden = subjectsOf(lines, kind === 'bubblewrap' ? ABSENT : DENIED)
    .filter((file) => /^(\.\.)?\//.test(file))
    .map((file) => path.resolve(sandbox.root, file))
    .find((file) => userMay(file, constants.R_OK) && sandbox.rightsOn(file, access) === 'none');
  if (!hidden) return undefined;
  if (isWithin(hidden, sandbox.spec.checkout)) {
    return `The sandbox hides ${hidden}. Here the project is at ${sandbox.root}, so use a path from its root.`;
  }
  return `The sandbox hides ${hidden}. List it under "sandbox.read" in .agentrc, or use the \`host\` grant.`;
}

function readOnlyHint(lines: string[], { sandbox, access }: HintFacts): string | undefined {
  const hasMounts = (sandbox?.spec.confinement.kind ?? 'bubblewrap') === 'bubblewrap';
  const file = subjectsOf(lines, hasMounts ? READ_ONLY : DENIED)
    .map((subject) => path.resolve(sandbox?.root ?? '/', subject))
    .find((subject) => !sandbox || (userMay(subject, constants.W_OK) && sandbox.rightsOn(subject, access) !== 'write'));
  if (!file) return undefined;
  if (sandbox && isWithin(file, sandbox.root))
    return `In the sandbox ${file} is read-only, as submodules and LFS files are.`;
  // Without mounts, a command's home folder is made of links, and a grant names where they lead.
  const folder = resolved(path.dirname(file));
  if (isWithin(folder, '/tmp'))
    return 'Here /tmp is closed, since it is shared with you. Use $TMPDIR, or list /tmp under "sandbox.write" in .agentrc.';
  return `The sandbox lets commands write only in the project and its temporary folder. The \`folder:${folder}\` grant opens another, as "sandbox.write" in .agentrc does.`;
}

function mountPointHint(lines: string[], { sandbox }: HintFacts): string | undefined {
  if (!sandbox || !lines.some((line) => BUSY.test(line))) return undefined;
  const names = new Set(lines.flatMap((line) => line.split(/[^\w.-]+/)));
  const folder = [...sandbox.layers.keys()].find((entry) => names.has(path.basename(entry)));
  return folder && `In the sandbox ${folder} is a mount point. It can be emptied, but not removed or renamed.`;
}

const WALLS = [
  refusedHostHint,
  networkHint,
  portHint,
  takenPortHint,
  landlockHint,
  hiddenPathHint,
  readOnlyHint,
  mountPointHint,
];

/** If a failure looks like the sandbox's doing: what was in the way, and the grant or setting that lifts it. */
export function sandboxHint(output: string, facts: HintFacts = {}): string | undefined {
  const lines = output.split('\n').map((line) => line.slice(0, LONGEST_LINE).replace(QUOTED_TEST, ''));
  const isConfined = facts.sandbox?.spec.confinement.kind !== 'none';
  for (const recognise of [credentialsHint, variableHint, secretFileHint, ...(isConfined ? WALLS : [])]) {
    const hint = recognise(lines, facts);
    if (hint) return hint;
  }
  return undefined;
}
