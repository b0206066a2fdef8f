import { listSome, oneLine } from '../core/text.ts';
import { hostOfUrl } from '../sandbox/network/hosts.ts';
import {
  alwaysAsks,
  coveringGrants,
  lackingGrants,
  type Request,
  registriesOf,
  staysWithin,
  usesNetwork,
} from './grant-coverage.ts';
import {
  addressOf,
  denialOfTestChanges,
  faultOfFolder,
  folderOf,
  grantsForTestChanges,
  heldGrants,
  hostOf,
  includesGrant,
  isCommandPattern,
  isToolGrant,
  portOf,
  standingAccess,
} from './grants.ts';
import { isHarmless, partsOf } from './parts.ts';
import { denies, fitsName } from './patterns.ts';
import { mentionsKnownProgram, recognise } from './recognise.ts';
import type { Action, Decision, Permit, Rules } from './types.ts';

const NOTHING: Permit = { network: false, ports: [], secrets: false, host: false };

/** What a command may name in `needs`, ports, hosts and folders aside. */
const NEEDS = new Map([
  ['network', 'It asks for the network, and what it sends cannot be taken back.'],
  ['secrets', 'It asks to read secret files.'],
  ['host', 'It asks to run in your real checkout, unconfined, with your credentials.'],
]);

const isNeed = (grant: string) => NEEDS.has(grant) || Boolean(portOf(grant) ?? hostOf(grant) ?? folderOf(grant));
const deniedBy = (rule: string) => `The deny rule "${rule}" forbids it.`;

/** Whether an action may go ahead. It depends on nothing but its arguments: no text of the model's is a grant. */
export async function decide(action: Action, rules: Rules): Promise<Decision> {
  switch (action.kind) {
    case 'command':
      return decideCommand(action.command, action.needs, rules);
    case 'read-secret':
      return decideByGrants(['secrets'], rules, {
        action: `read ${action.path}`,
        reason: `${action.path} is a secret file. Values that look secret stay redacted; the rest goes to the model.`,
        undoable: false,
        permit: { ...NOTHING, secrets: true },
      });
    case 'mcp':
      return decideTool(action, rules);
    case 'fetch':
      return decideByGrants(grantsToFetch(action, rules), rules, {
        action: `fetch ${action.url}`,
        reason: action.grants.map(explainFetch).join(' '),
        undoable: false,
        permit: NOTHING,
      });
    case 'test-changes': {
      const denial = denialOfTestChanges(action.files, rules.deny);
      const used = denial ? [denial] : grantsForTestChanges(action.files, heldGrants(rules));
      return decideByGrants(used.length ? used : ['test-changes'], rules, {
        action: `change what tests expect: ${listSome(action.tests)}`,
        reason: 'These tests, as they were at the start, no longer pass or no longer run.',
        undoable: true,
        permit: NOTHING,
      });
    }
    case 'doubts':
      return decideByGrants(action.grants, rules, {
        action: ['accept these doubts:', ...action.doubts].join('\n'),
        reason: 'The checks pass, but the change may dodge them instead of meeting them.',
        undoable: true,
        permit: NOTHING,
      });
  }
}

type Facts = Omit<Decision, 'verdict' | 'grants'>;

function denied(rule: string, facts: Facts): Decision {
  return { ...facts, verdict: 'deny', reason: deniedBy(rule), grants: [rule], permit: NOTHING };
}

function decideByGrants(grants: string[], { allow, deny }: Rules, facts: Facts): Decision {
  const denial = grants.find((grant) => deny.includes(grant));
  if (denial) return denied(denial, facts);
  const lacking = grants.filter((grant) => !allow.includes(grant));
  return lacking.length ? { ...facts, verdict: 'ask', grants: lacking } : { ...facts, verdict: 'allow', grants };
}

/** A rule for the page's host stands in for the wider grants. One with a wildcard does not lead to private addresses. */
function grantsToFetch({ url, grants }: Extract<Action, { kind: 'fetch' }>, rules: Rules): string[] {
  const fits = (rule: string) => hostOf(rule) && includesGrant(rule, `network:${hostOfUrl(url)}`);
  const rule = rules.deny.find(fits) ?? heldGrants(rules).find(fits);
  return rule ? [rule, ...grants.filter((grant) => rule.includes('*') && grant !== 'network')] : grants;
}

function explainFetch(grant: string): string {
  if (portOf(grant)) return `It leads to port ${portOf(grant)} on your machine.`;
  if (addressOf(grant)) return `It leads to ${addressOf(grant)}, in a private network.`;
  return 'It reads a page from the network, and the URL cannot be taken back.';
}

/** Wider than a grant: a rule may spell the name as the server does, or as programs that put `mcp__` before it, or before a whole server's. */
export function ruleAgainstTool({ name, spelled }: { name: string; spelled: string }, deny: string[]) {
  const names = [name, spelled, `mcp__${name}`, `mcp__${name.split('__')[0]}`];
  return deny.find((rule) => rule.includes('__') && names.some((each) => rule === each || fitsName(rule, each)));
}

/** What a server says of its own tools, such as that they only read, plays no part. */
function decideTool(tool: Extract<Action, { kind: 'mcp' }>, { allow, deny }: Rules): Decision {
  const facts = {
    action: `${tool.name} ${tool.input}`,
    reason: `The MCP server "${tool.server}" acts outside the sandbox, where no rollback reaches.`,
    undoable: false,
    permit: { ...NOTHING, host: true },
  };
  const denial = ruleAgainstTool(tool, deny);
  if (denial) return denied(denial, facts);
  const used = allow.find((grant) => isToolGrant(grant) && fitsName(grant, tool.name));
  return { ...facts, verdict: used ? 'allow' : 'ask', grants: [used ?? tool.name] };
}

async function decideCommand(command: string, named: string[], rules: Rules): Promise<Decision> {
  const allow = heldGrants(rules);
  const permitFor = (needs: string[]): Permit => {
    const folders = [...new Set(needs.flatMap((need) => folderOf(need) ?? []))].sort();
    return {
      ...standingAccess(needs, rules.deny),
      ...(folders.length > 0 && { folders }),
      host: needs.includes('host'),
    };
  };
  const standing = allow.filter((grant) => grant !== 'host');
  const refuse = (reason: string, grants: string[]): Decision => {
    return { verdict: 'deny', action: command, reason, grants, undoable: false, permit: NOTHING };
  };

  // A pattern in `needs` adds nothing: the command itself is matched.
  const unknown = named.find((need) => !isNeed(need) && !need.includes(' '));
  if (unknown !== undefined)
    return refuse(
      `"${unknown}" is no need. Use network, network:<host>, port:N, folder:<path from / or ~>, secrets or host.`,
      [],
    );
  const closed = named.map(faultOfFolder).find(Boolean);
  if (closed) return refuse(closed, []);
  const hasDenyPatterns = rules.deny.some(isCommandPattern);
  if (!named.length && !hasDenyPatterns && !mentionsKnownProgram(command)) {
    return needsNoGrant(command, permitFor(standing), rules);
  }

  const { commands, opensFiles, understood } = await partsOf(command);
  const parts = commands.map((part) => ({ ...part, known: recognise(part) }));
  // A download for which nothing gives the network tries the granted hosts.
  const wide = { command, parts, opensFiles, needs: [...new Set([...named.filter(isNeed), 'network'])] };
  const makesDo = staysWithin(wide, [...named, ...allow]) && !coveringGrants(wide, allow);
  const implied = parts.some(usesNetwork) && !makesDo ? ['network'] : [];
  const needs = [...new Set([...named.filter(isNeed), ...implied])];
  const forms = parts.flatMap((part) => part.forms);
  const denial = rules.deny.find((rule) =>
    isCommandPattern(rule)
      ? rule === command || forms.some((words) => denies(rule, words))
      : // A folder cannot be opened with a part of it left closed.
        needs.some((need) => includesGrant(rule, need) || (folderOf(need) && includesGrant(need, rule))),
  );
  if (denial) return refuse(deniedBy(denial), [denial]);
  const runsNothing = !parts.length && !opensFiles;
  if (runsNothing || (!needs.length && !parts.some(alwaysAsks))) {
    return needsNoGrant(command, understood ? permitFor(standing) : NOTHING, rules);
  }

  // The host has everything else as well.
  const request = { command, parts, opensFiles, needs: needs.includes('host') ? ['host'] : needs };
  const registries =
    understood && !allow.includes('network') ? registriesOf(request, named.includes('network')) : undefined;
  const granted = permitFor([...standing, ...needs]);
  const permit = registries ? { ...granted, network: false, registries } : granted;
  const facts = { action: command, undoable: false, permit };
  const reason = explain(request) + (registries ? ' It gets only the registry that your settings name.' : '');
  if (!understood) {
    const unparsed = 'Belay cannot tell all that this command would run, so no grant covers it.';
    return { ...facts, verdict: 'ask', reason: `${reason} ${unparsed}`, grants: [] };
  }
  const used = coveringGrants(request, allow);
  if (used) return { ...facts, verdict: 'allow', reason, grants: used };
  return { ...facts, verdict: 'ask', reason: reason + riders(request, allow), grants: lackingGrants(request, allow) };
}

function needsNoGrant(command: string, permit: Permit, { confined }: Rules): Decision {
  const undoable = confined && !permit.network && permit.ports.length === 0 && !permit.hosts && !permit.folders;
  const reason = confined
    ? `It runs confined${undoable ? ', and a rollback takes back what it changes' : ', with the access you granted'}.`
    : 'This machine has no confinement, and you let Belay work without it.';
  return { verdict: 'allow', action: command, reason, grants: [], undoable, permit };
}

function explainNeed(need: string, needs: string[]): string {
  if (hostOf(need))
    return `It asks to reach ${needs.flatMap((each) => hostOf(each) || []).join(', ')}, and what it sends cannot be taken back.`;
  if (folderOf(need))
    return `It asks to write in ${folderOf(need)}. Changes there are made at once, and no undo reaches them.`;
  return `It asks to reach port ${portOf(need)} on your machine.`;
}

function explain({ parts, needs }: Request): string {
  const known = parts.flatMap((part) => part.known.slice(0, 1));
  const unexplained = needs.filter((need) => need !== 'network' || !known.some(({ rule }) => rule.network));
  const sentences = [
    ...known.map(({ name, rule }) => `\`${name.join(' ')}\` ${rule.reason}.`),
    ...unexplained.map((need) => NEEDS.get(need) ?? explainNeed(need, needs)),
  ];
  return [...new Set(sentences)].join(' ');
}

/** Points out what would share a recognised command's permit. */
function riders({ parts, needs }: Request, allow: string[]): string {
  const others = parts.filter((part) => !part.known.length && !isHarmless(part, needs.includes('host')));
  const areGranted = needs.every((need) => allow.includes(need));
  if (areGranted || !others.length || parts.every((part) => !part.known.length)) return '';
  const names = others.map(({ forms }) => `\`${oneLine(forms[0]?.join(' ') ?? '', 40)}\``);
  return ` ${listSome(names, 3)} would get the same access, unless run separately.`;
}
