import { BelayError } from '../../core/errors.ts';
import type { Effort } from '../../model/effort.ts';
import { resolveEndpoint } from '../../model/endpoint.ts';
import { defaultModel, sourceOf } from '../../model/local/weights.ts';
import { describeTokens } from '../../report/receipt.ts';
import { keysPath, readKey, saveKey } from '../../store/keys.ts';
import { shortPath } from '../../store/paths.ts';
import { userSettingsPath } from '../../store/settings/file.ts';
import { saveSetting } from '../../store/settings/load.ts';
import { type Preset, presets } from '../../store/settings/presets.ts';
import { isLocalModel, type Settings } from '../../store/settings/schema.ts';
import type { App } from './app.ts';
import type { Option, Question } from './dialog.ts';
import { ensurePulled } from './pull.ts';

export interface PickedModel {
  model: string;
  baseUrl: string | undefined;
  reasoningEffort?: Effort;
}

const REVIEW_OFFER =
  'Fixes can pass every test and still be wrong. /autoreview has a challenger write tests against each change, for about five more requests a task.';

const LISTING_MS = 3000;
const LONGEST_NAME = 40;

class BackedOut extends Error {}

/** Asks until `faultOf` finds nothing wrong. */
async function askText(
  app: App,
  question: Question<never>,
  faultOf: (text: string) => string | false,
  fault: string | false = false,
): Promise<string> {
  const answer = await app.ask({ ...question, title: [fault, question.title].filter(Boolean).join(' ') });
  if (!answer || !('text' in answer)) throw new BackedOut();
  const found = faultOf(answer.text);
  return found ? askText(app, question, faultOf, found) : answer.text;
}

const keyInEnvironment = (preset: Preset): string | undefined =>
  preset.keyVariables.find((name) => process.env[name]?.trim());

async function askProvider(app: App, { baseUrl }: Settings): Promise<Preset | 'local' | undefined> {
  const noteOf = (preset: Preset) => {
    if (keyInEnvironment(preset)) return ` (${keyInEnvironment(preset)} is set)`;
    return preset.local ? ' (on this machine)' : '';
  };
  const options: Option<Preset | 'local' | undefined>[] = [
    { label: 'Inside Belay: an open model, with no key and nothing sent out', value: 'local' },
    ...presets.map((preset) => ({ label: preset.label + noteOf(preset), value: preset })),
    { label: 'Another OpenAI-compatible server', value: undefined },
  ];
  const initial = baseUrl ? options.length - 1 : presets.findIndex(keyInEnvironment) + 1;
  const answer = await app.ask({ title: 'Where does your model run?', options, initial });
  if (!answer || !('value' in answer)) throw new BackedOut();
  return answer.value;
}

function askUrl(app: App, draft: string | undefined): Promise<string> {
  const question = {
    title: 'What is the server’s base URL?',
    placeholder: 'Type one such as http://localhost:8000/v1',
    draft,
  };
  return askText(
    app,
    question,
    (url) => !(/^https?:\/\//.test(url) && URL.canParse(url)) && 'The URL must start with http:// or https://.',
  );
}

/** The models of the server in these settings. One that is slow to say has none. */
async function modelOptions(app: App, settings: Settings): Promise<Option<string>[]> {
  const models = await app.watch('Belay is fetching the list of models.', async (signal) => {
    const { listModels } = await import('../../model/choices.ts');
    return listModels(settings, AbortSignal.any([signal, AbortSignal.timeout(LISTING_MS)])).catch(() => []);
  });
  if (!models) throw new BackedOut();
  const width = Math.min(Math.max(...models.map(({ name }) => name.length)), LONGEST_NAME);
  return models.map(({ name, contextWindow }) => ({
    label: contextWindow ? `${name.padEnd(width)}  ${describeTokens(contextWindow)} context` : name,
    words: [name, name.slice(name.indexOf('/') + 1)].map((word) => word.toLowerCase()),
    value: name,
  }));
}

/** `extra` ends the list. A name that is not on it may be typed. */
async function pickModel<Extra>(app: App, options: Option<string>[], current?: string, ...extra: Option<Extra>[]) {
  const answer = await app.ask<string | Extra>({
    title: 'Which model?',
    options: [...options, ...extra],
    initial: Math.max(
      options.findIndex(({ value }) => value === current),
      0,
    ),
    placeholder: 'Type to search, or give a name that is not listed',
    isSearchable: true,
  });
  if (answer && 'value' in answer) return answer.value;
  // `/quit` is not the name of a model.
  if (answer?.isCommand) app.handBack([answer]);
  if (!answer || answer.isCommand) throw new BackedOut();
  return answer.text;
}

/** Undefined for a model that has no choice of effort, or to leave it to Belay. */
async function pickEffort(app: App, settings: Settings): Promise<Effort | undefined> {
  const { effortsOf } = await import('../../model/choices.ts');
  const efforts = effortsOf(settings);
  if (efforts.length < 2) return undefined;
  const options = efforts.map((value) => ({ label: value, words: [value], value }));
  const answer = await app.ask<Effort | undefined>({
    title: 'How much should it reason? More is slower, and costs more.',
    options: [{ label: 'The default', words: ['default'], value: undefined }, ...options],
    initial: options.findIndex(({ value }) => value === settings.reasoningEffort) + 1,
  });
  if (!answer || !('value' in answer)) throw new BackedOut();
  return answer.value;
}

async function askModel(app: App, settings: Settings, preset: Preset | undefined): Promise<string> {
  const withPreset = (name: string) => `${preset?.id}/${name.replace(`${preset?.id}/`, '') || preset?.example}`;
  // What the settings say of their own server must not go to this one.
  const bare = { ...settings, baseUrl: undefined, apiKeyEnv: undefined, api: undefined, headers: undefined };
  const listed = preset ? await modelOptions(app, { ...bare, model: withPreset('') }) : [];
  if (listed.length) return withPreset(await pickModel<never>(app, listed));
  const placeholder = preset
    ? `Type its name, or press Enter for ${preset.example}`
    : 'Type its name, as the server knows it';
  const name = await askText(app, { title: 'Which model?', placeholder }, (text) => {
    if (!preset && isLocalModel(text)) return 'That name is for the model inside Belay. Give the server’s another.';
    return !text && !preset && 'The model needs a name.';
  });
  return preset ? withPreset(name) : name;
}

async function askKey(app: App, owner: string, isNeeded: boolean): Promise<void> {
  const without = readKey(owner)
    ? ', or press Enter to keep the stored one'
    : isNeeded
      ? ''
      : ', or press Enter if the server needs none';
  const question = { title: 'What is your API key?', placeholder: `Paste it${without}`, secret: true };
  const key = await askText(app, question, (text) => {
    if (/[^!-~]/.test(text)) return 'That holds a space or a character that no key has. Copy it again.';
    return !text && !without && 'This provider needs a key.';
  });
  if (!key) return;
  saveKey(owner, key);
  app.say(`The key is stored in ${shortPath(keysPath())}, which only you can read.`);
}

async function chooseLocal(app: App): Promise<PickedModel> {
  app.say('A small model can often mend a short function that you name. For larger work, use a hosted one.');
  const placeholder = `Press Enter for ${defaultModel().repository}`;
  const title = 'Which model? Name a GGUF repository on Hugging Face, or a .gguf file.';
  const typed = await askText(app, { title, placeholder }, () => false);
  const name = isLocalModel(typed) ? typed : ['local', typed].filter(Boolean).join('/');
  const source = sourceOf(name);
  // The choice is kept for every folder, so a path must not depend on this one.
  const model = 'file' in source ? `local/${source.file}` : name;
  if (!(await ensurePulled(app, model))) throw new BackedOut();
  return { model, baseUrl: undefined };
}

async function chooseServer(app: App, settings: Settings, preset: Preset | undefined): Promise<PickedModel> {
  const baseUrl = preset ? undefined : await askUrl(app, settings.baseUrl);
  const model = await askModel(app, settings, preset);
  if (baseUrl) await askKey(app, baseUrl, false);
  else if (preset && !preset.local && !keyInEnvironment(preset)) await askKey(app, preset.id, true);
  resolveEndpoint({ ...settings, model, baseUrl });
  return { model, baseUrl };
}

/** Asks for a provider, a model and a key, and stores them. Undefined if the user backs out. */
export async function guideSetup(app: App, settings: Settings): Promise<PickedModel | undefined> {
  try {
    const provider = await askProvider(app, settings);
    const { model, baseUrl } = await (provider === 'local' ? chooseLocal(app) : chooseServer(app, settings, provider));
    saveSetting('user', 'model', model);
    saveSetting('user', 'baseUrl', baseUrl);
    app.say(`Saved ${model} in ${shortPath(userSettingsPath())}. /model changes it.`);
    if (!settings.review) app.say(REVIEW_OFFER);
    return { model, baseUrl };
  } catch (error) {
    if (error instanceof BackedOut) return undefined;
    if (!(error instanceof BelayError)) throw error;
    app.warn(error);
    return guideSetup(app, settings);
  }
}

/** Offers the present server's models, and then the efforts of the one that is picked. The choice is stored. */
export async function chooseModel(app: App, settings: Settings): Promise<PickedModel | undefined> {
  const { model: current, baseUrl } = settings;
  if (!current) return guideSetup(app, settings);
  try {
    const listed = await modelOptions(app, settings);
    const options = listed.some(({ value }) => value === current)
      ? listed
      : [{ label: current, value: current }, ...listed];
    const name = await pickModel(app, options, current, { label: 'Another provider or server…', value: undefined });
    const picked = name ? { model: name, baseUrl } : await guideSetup(app, settings);
    if (!picked || !(await ensurePulled(app, picked.model))) return undefined;
    // The set-up has stored its model already, so backing out now only leaves the effort as it was.
    const reasoningEffort = await pickEffort(app, { ...settings, ...picked }).catch((error) => {
      if (name) throw error;
      return settings.reasoningEffort;
    });
    if (name) saveSetting('user', 'model', name);
    saveSetting('user', 'reasoningEffort', reasoningEffort);
    if (name) app.say(`From now on the model is ${name}${reasoningEffort ? `, at ${reasoningEffort} effort` : ''}.`);
    return { ...picked, reasoningEffort };
  } catch (error) {
    if (error instanceof BackedOut) return undefined;
    throw error;
  }
}
