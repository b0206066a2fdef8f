import type { EventOf, RunEvent } from '../../core/events.ts';
import { isRecord, parseJson } from '../../core/json.ts';
import { endOf, listSome, oneLine, plural, printable, startOf } from '../../core/text.ts';
import { parseDiff } from '../diff.ts';
import { linesOf, type Tone } from '../lines.ts';
import { describeTokens } from '../receipt.ts';
import { diffOf } from './changes.ts';
import { type Content, type Html, html } from './markup.ts';
import { checkOf, fields, paragraphs, verdictOf } from './receipt.ts';
import { type Entry, eventsOf, type Story } from './story.ts';

const LONGEST_TEXT = 8000;
/** A longer timeline is cut into stretches that start closed. */
const MOST_OPEN_ENTRIES = 40;
const STRETCH_STEPS = 25;

const deciders = { rule: 'by a rule', user: 'by the user', nobody: 'with nobody to ask' };
const actors = { model: 'The model', belay: 'Belay', user: 'The user' };
const stages = { baseline: 'Baseline', step: 'Checks', gate: 'Final checks' };

function block(text: string): Content {
  if (!text.trim()) return undefined;
  if (text.length <= LONGEST_TEXT) return html`<pre>${text}</pre>`;
  const [start, end] = [startOf(text, LONGEST_TEXT / 2), endOf(text, LONGEST_TEXT / 2)];
  const cut = plural(text.length - LONGEST_TEXT, 'more character');
  return html`<pre>${start}</pre><p class="cut">${cut}. <code>belay show --json</code> has them all.</p><pre>${end}</pre>`;
}

function row(label: string, content: Content, tone: Tone = 'dim'): Html {
  return html`<div class="row"><span class="label ${tone}">${label}</span><div>${content}</div></div>`;
}

function collapsed(summary: Content, content: Content): Html {
  return html`<details><summary>${summary}</summary>${content}</details>`;
}

function argumentsOf(json: string): Content {
  const parsed = parseJson(json);
  if (!isRecord(parsed)) return block(json);
  const shown = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value, null, 2));
  return fields(Object.entries(parsed).map(([name, value]) => [name, [block(shown(value))]]));
}

function callRow({ id, name, title }: EventOf<'call' | 'tool'>, entry: Entry, result?: EventOf<'tool'>): Html {
  const tone = result?.ok ? 'dim' : 'warn';
  const summary = html`${title && html`<code>${oneLine(title, 160)}</code> `}<span class="${tone}">${result ? oneLine(result.summary) || (!title && 'done') : 'no result was recorded'}</span>`;
  const diffs = parseDiff(result?.diff ?? '').map((file) => diffOf(file));
  const json = entry.reply?.calls.find((call) => call.id === id)?.arguments ?? '';
  const allowed = eventsOf([entry], 'decision').find(({ action }) => action === title);
  const output = fields([
    ['result', [block(printable(result?.output ?? ''))]],
    ['allowed', [allowed && html`<p class="dim">${allowed.reason}</p>`]],
  ]);
  return row(
    oneLine(name, 60),
    collapsed(summary, html`<div class="call">${diffs.length ? diffs : argumentsOf(json)}${output}</div>`),
    tone,
  );
}

function planOf({ goal, done, steps, constraints, protect, accept }: EventOf<'plan'>['plan']): Content {
  const terms = Object.entries({ Constraints: constraints, Protected: protect, 'Accepted when': accept });
  return [
    goal && html`<p><b>${goal}</b></p>`,
    done.map((step) => html`<p class="dim">✓ ${step}</p>`),
    steps.map((step) => html`<p>○ ${step}</p>`),
    terms.map(([name, items]) => items.length > 0 && html`<p class="dim">${name}: ${items.join(' · ')}</p>`),
  ];
}

function flagsOf({ flags }: EventOf<'flags'>): Content {
  const given = Object.entries(flags).filter(([name, value]) => String(value) && !['model', 'baseUrl'].includes(name));
  const words = given.map(([name, value]) => `${name}: ${[value].flat().join(', ')}`);
  return words.length > 0 && row('Terms', html`<p class="dim">${words.join(' · ')}</p>`);
}

function rowsOf(event: RunEvent, entry: Entry): Content {
  switch (event.type) {
    case 'task':
      return row('Task', html`<p>${event.text}</p>`);
    case 'flags':
      return flagsOf(event);
    case 'prefix': {
      const tools = event.tools.map(({ name }) => name).join(', ');
      const summary = html`<span class="dim">${event.model} · system prompt and ${plural(event.tools.length, 'tool')}</span>`;
      return row('Model', collapsed(summary, [block(event.system), block(tools)]));
    }
    case 'start':
      return (
        event.files.length > 0 &&
        row('Carried over', html`<p class="dim">Unapplied work in ${listSome(event.files)}</p>`)
      );
    case 'message':
      return row('User', html`<p>${event.text}</p>`, 'plain');
    case 'reply':
      return event.text.trim() && html`<p class="said">${event.text.trim()}</p>`;
    case 'call':
      return !eventsOf([entry], 'tool').some(({ id }) => id === event.id) && callRow(event, entry);
    case 'tool':
      return linesOf(event).length > 0 && callRow(event, entry, event);
    case 'plan':
      return row('Plan', planOf(event.plan), 'plain');
    case 'decision':
      // Where it is about one call as a whole, that call's row has it.
      return (
        !eventsOf([entry], 'call').some(({ title }) => title === event.action) &&
        row('Allowed', html`<p class="dim">${event.action}: ${event.reason}</p>`)
      );
    case 'attached':
      return row(
        'Images',
        event.images.map(
          ({ name, width, height }) => html`<p>${name} <span class="dim">${width} × ${height}</span></p>`,
        ),
      );
    case 'assign':
      return row(
        'Assigned',
        html`<p><b>${event.member}</b> <span class="dim">${event.role !== 'reviewer' && oneLine(event.goal)}</span></p>`,
      );
    case 'member':
      return event.status !== 'working' && row('Team', paragraphs(linesOf(event)));
    case 'review':
      // The reviewer's own row says when there is none.
      return (
        event.objections.length > 0 &&
        row(
          'Objections',
          event.objections.map((objection) => html`<p>${objection}</p>`),
          'warn',
        )
      );
    case 'turnback':
      return row(
        'Turned back',
        event.cause === 'user' && !event.by ? html`<p>By the user.</p>` : paragraphs(linesOf(event)),
        'warn',
      );
    case 'approval': {
      const terms = `${event.member ? `for ${event.member}, ` : ''}${deciders[event.by]}${event.always ? ', for the rest of the run' : ''}`;
      const details = html`<p><code class="chip">${event.grant}</code> ${terms}</p><p class="dim"><code>${event.action}</code></p><p class="dim">${event.reason}</p>`;
      return row(event.granted ? 'Granted' : 'Refused', details, 'warn');
    }
    case 'checkpoint':
      return row(
        'Checkpoint',
        html`<p class="dim">${event.checkpoint} · <code title="${event.commit}">${event.commit.slice(0, 8)}</code> · ${listSome(event.touched)}</p>`,
      );
    case 'checks':
      return event.checks.length > 0 && row(stages[event.stage], event.checks.map(checkOf));
    case 'anchor':
      return row('Anchor', html`<p class="dim">Checkpoint ${event.checkpoint} breaks nothing.</p>`, 'good');
    case 'rollback': {
      const files = event.files.length ? `: ${listSome(event.files)}` : '';
      return row(
        'Rollback',
        html`<p>${actors[event.by]} went back from checkpoint ${event.abandoned} to ${event.to}${files}</p><p class="dim">${event.lesson}</p>`,
        'bad',
      );
    }
    case 'violation':
      return row(event.reverted ? 'Reverted' : 'Rule', html`<p>${event.message}</p>`, 'warn');
    case 'feedback':
      // The checks have a row of their own.
      return (
        !['checks', 'baseline'].includes(event.topic) &&
        row('Belay', collapsed(html`<span class="dim">${oneLine(event.text, 90)}</span>`, block(event.text)))
      );
    case 'note':
      return row('Note', html`<p>${event.text}</p>`);
    case 'fold':
      return row('Fold', html`<p class="dim">Older steps left the model’s context.</p>`);
    case 'finish':
      return row('Claims done', html`<p>${event.summary || 'It stopped calling tools.'}</p>`);
    case 'end':
      return row('Outcome', [
        paragraphs([verdictOf({ ...event, proof: event.proof ?? null })]),
        html`<p class="dim">${event.reason}</p>`,
      ]);
    case 'resume':
      return row('User', html`<p>Went on with the task.</p>`, 'plain');
    case 'applied':
      return row('Applied', [html`<p>The change went into the checkout.</p>`, paragraphs(linesOf(event))], 'good');
    case 'undone':
      return row('Undone', html`<p>The change was taken out again.</p>`, 'warn');
    case 'discarded':
      return row('Discarded', html`<p>The user dropped the change.</p>`, 'warn');
    default:
      return linesOf(event).length > 0 && row('', paragraphs(linesOf(event)));
  }
}

function breaksSomething(entry: Entry): boolean {
  return eventsOf([entry], 'checks').some(({ checks }) => checks.some(({ broken }) => broken.length));
}

function toneOf(entry: Entry): Tone {
  const [end] = eventsOf([entry], 'end');
  if (end) return verdictOf({ ...end, proof: null }).tone;
  if (breaksSomething(entry) || eventsOf([entry], 'rollback').length) return 'bad';
  if (entry.events.some(({ type }) => ['approval', 'violation', 'turnback'].includes(type))) return 'warn';
  return eventsOf([entry], 'anchor').length ? 'good' : 'plain';
}

/** What a reviewer would open a stretch for. */
function highlightsOf(entries: Entry[]): Content {
  const counts: [number, Tone, string][] = [
    [eventsOf(entries, 'anchor').length, 'good', 'anchor'],
    [entries.filter(breaksSomething).length, 'bad', 'red check'],
    [eventsOf(entries, 'rollback').length, 'bad', 'rollback'],
    [eventsOf(entries, 'approval').filter(({ granted }) => granted).length, 'warn', 'grant'],
    [eventsOf(entries, 'approval').filter(({ granted }) => !granted).length, 'warn', 'refusal'],
    [eventsOf(entries, 'violation').length, 'warn', 'broken rule'],
    [eventsOf(entries, 'review').flatMap(({ objections }) => objections).length, 'warn', 'objection'],
    [eventsOf(entries, 'assign').length, 'plain', 'assignment'],
    [eventsOf(entries, 'message').length, 'plain', 'message'],
    [eventsOf(entries, 'plan').length, 'dim', 'plan'],
  ];
  return counts.map(([count, tone, noun]) => count > 0 && html`<span class="${tone}">${plural(count, noun)}</span>`);
}

export function timelineOf(story: Story, idOf: (entry: Entry) => string): Content {
  const itemOf = (entry: Entry) => {
    const { input = 0, output = 0 } = entry.reply?.usage ?? {};
    return html`<li id="${idOf(entry)}" class="is-${toneOf(entry)}">
      <header><a href="#${idOf(entry)}">${entry.reply && 'Step '}${entry.label}</a>${input + output > 0 && html`<small>${describeTokens(input + output)} tokens</small>`}</header>
      <div>${entry.events.map((event) => rowsOf(event, entry))}</div>
    </li>`;
  };
  const listOf = (entries: Entry[]) => html`<ol class="timeline">${entries.map(itemOf)}</ol>`;
  if (story.length <= MOST_OPEN_ENTRIES) return listOf(story);

  const lastStep = story.findLastIndex(({ reply }) => reply);
  const stretches: Entry[][] = [];
  for (const entry of story.slice(1, lastStep)) {
    if (!stretches.length || (entry.reply?.step ?? 0) % STRETCH_STEPS === 1) stretches.push([]);
    stretches.at(-1)?.push(entry);
  }
  const closed = stretches.map((entries) => {
    const steps = entries.flatMap(({ reply }) => reply?.step ?? []);
    const title = steps.length > 1 ? `Steps ${steps[0]}–${steps.at(-1)}` : `Step ${steps[0]}`;
    return html`<details class="stretch"><summary><b>${title}</b>${highlightsOf(entries)}</summary>${listOf(entries)}</details>`;
  });
  return [listOf(story.slice(0, 1)), html`<div class="card stretches">${closed}</div>`, listOf(story.slice(lastStep))];
}
