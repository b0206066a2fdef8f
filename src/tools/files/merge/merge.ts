// Asked for an edit, a small model gives the new code as the old. So it gives only the new, which is placed by name.
// It also leaves things out and adds examples of use, so whatever it does not name stays, and loose lines are left out.
import { type Member, membersIn, sliceOf } from '../../../syntax/members.ts';
import { fieldOf } from '../../../syntax/nodes.ts';
import { type Node, parse } from '../../../syntax/parse.ts';
import { splitLines } from '../file-text.ts';
import { firstNumberIn, withoutNumbers } from '../line-numbers.ts';
import { Definitions } from './definitions.ts';
import { withImport, wordsInCode } from './imports.ts';
import { refusal } from './splice.ts';

export interface Merged {
  text: string;
  /** The given statements that define nothing. */
  leftOut: string[];
}

/** A file with no grammar can only be given whole. */
function wholeText(path: string, file: string, code: string): string {
  // The model's own block of code ends at the first fence.
  if (/^```/m.test(file)) throw refusal(`${path} holds blocks of code. Use the shell.`);
  if (splitLines(code).length >= splitLines(file).length) return code;
  throw refusal(`that is only a part of ${path}. Give the whole file.`);
}

/** Bare methods may parse only in a class. */
async function readGiven(path: string, given: string): Promise<{ members: Member[]; areMembers: boolean }> {
  const code = firstNumberIn(given) ? withoutNumbers(given) : given;
  const root = await parse(path, code);
  if (root && !root.hasError) return { members: membersIn(root, code), areMembers: false };
  const inClass = `class Holder {\n${code}\n}`;
  const holder = await parse(path, inClass);
  const body = holder?.namedChildCount === 1 && !holder.hasError && fieldOf(holder.firstNamedChild, 'body');
  if (!body) throw refusal('that code does not parse. Give whole functions, and each method inside its class.');
  return { members: membersIn(body, inClass), areMembers: true };
}

const isLink = ({ kind }: Member) => kind === 'import' || kind === 'export';
const isDefault = (member: Member) => sliceOf(member, 'access', 'core').includes('default');

/** The file with the definitions and imports of `given` in it. */
export async function mergeCode(path: string, file: string, given: string): Promise<Merged> {
  const oldRoot = await parse(path, file);
  if (!oldRoot) return { text: wholeText(path, file, given), leftOut: [] };
  const rootOf = async (text: string) => (await parse(path, text)) as Node;
  const { members, areMembers } = await readGiven(path, given);
  const oldDefault = membersIn(oldRoot, file).find(isDefault);
  const isNews = ({ key, node }: Member) => key !== 'default' || fieldOf(node, 'value')?.text !== oldDefault?.name;

  const definitions = new Definitions(oldRoot, file);
  let text = definitions.merge(
    members.filter((member) => !isLink(member) && isNews(member)),
    areMembers,
  );
  if (members.every((member) => definitions.loose.includes(member)))
    throw refusal('those are loose lines. Give the whole function.');

  let root = await rootOf(text);
  const links = members.filter(isLink);
  if (links.length) {
    const [before, after] = [wordsInCode(oldRoot, file), wordsInCode(root, text)];
    const isOrphan = (name: string) => before.has(name) && !after.has(name);
    for (const link of links) {
      text = withImport(root, text, link, isOrphan);
      root = await rootOf(text);
    }
  }

  if (root.hasError && !oldRoot.hasError) throw refusal(`${path} would no longer parse.`);
  if (members.some(isDefault) && membersIn(root, text).filter(isDefault).length > 1 && oldDefault)
    throw refusal(`${path} has a default export already. Export the new one by name.`);
  return { text, leftOut: definitions.loose.toSorted((a, b) => a.at.core - b.at.core).map(({ node }) => node.text) };
}
