import { generateKeyPairSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { clip } from '../../src/core/text.ts';
import { OutputBuffer } from '../../src/sandbox/output.ts';
import { PLACEHOLDER, Redactor } from '../../src/secrets/redactor.ts';
import { fitting } from '../../src/tools/files/file-text.ts';

const filler = (length) => 'aB3dE6gH9'.repeat(20).slice(0, length);
const VALUE = 'Zq7madeUp9Kx2Wv3Lp5Tn8';
const PHRASE = 'made-up horse battery';
const TOKEN = `ghp_${filler(36)}`;

function knowing(...values) {
  const redactor = new Redactor();
  redactor.add(values);
  return redactor;
}

function limited(text, bytes) {
  const output = new OutputBuffer(bytes);
  output.add(Buffer.from(text));
  return output.text();
}

const piecesOf = (value, length) => Array.from(value.slice(length - 1), (_, at) => value.slice(at, at + length));

test.each([
  ['the output limit', (text, at) => limited(text, 2 * at)],
  ['clip', clip],
  ['the limit of a line', (text, at) => fitting([text], 1000, at).join()],
])('leaves no piece of a secret that %s cuts', (_, cut) => {
  const cases = [
    [VALUE, '=', 4],
    [PHRASE, '=', 4],
    [TOKEN, ' ', 12],
  ];
  for (const [secret, around, length] of cases) {
    const text = around.repeat(20) + secret + around.repeat(100) + secret + around.repeat(20);
    for (let at = 20; at < 70; at++) {
      const shown = knowing(VALUE, PHRASE).redact(cut(text, at));
      expect(piecesOf(secret, length).filter((piece) => shown.includes(piece))).toEqual([]);
    }
  }
});

test('hides a random value that a command has cut, and no word that merely starts like a secret', () => {
  expect(knowing(VALUE).redact(`a=${VALUE.slice(0, 12)}\n${VALUE.slice(12)}`)).toBe(`a=${PLACEHOLDER}\n${PLACEHOLDER}`);
  expect(knowing(PHRASE).redact('a made-up horse')).toBe('a made-up horse');
});

test('hides a private key that has lost its first lines', () => {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-384' });
  const lines = privateKey.export({ type: 'pkcs8', format: 'pem' }).split('\n');
  const shown = knowing().redact(lines.slice(2).join('\n'));
  expect(shown).toBe(`${PLACEHOLDER}\n`.repeat(lines.length - 4) + lines.slice(-2).join('\n'));
});

test.each([TOKEN, 'AKIA7Q2LP9ZX4MADEUP1', `sk-${filler(40)}`])('hides a token that a diff removes: %s', (token) => {
  expect(knowing().redact(`@@ -1 +0,0 @@\n-${token}\n`)).toBe(`@@ -1 +0,0 @@\n-${PLACEHOLDER}\n`);
});

test('hides a secret wherever a stream is split', () => {
  const text = `a ${PHRASE} b ${TOKEN}\n...`;
  for (let at = 0; at < text.length; at++) {
    let shown = '';
    const { write } = knowing(PHRASE).stream((chunk) => {
      shown += chunk;
    });
    write(text.slice(0, at));
    write(text.slice(at));
    expect(shown).toBe(`a ${PLACEHOLDER} b ${PLACEHOLDER}\n...`);
  }
});

test('hides a private key that a stream brings in pieces, and ends with the last line', () => {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 1024 });
  const text = `before\n${privateKey.export({ type: 'pkcs8', format: 'pem' })}no line feed`;
  for (const size of [1, 7, 65, 300]) {
    const shown = [];
    const { write, end } = knowing().stream((chunk) => shown.push(chunk));
    for (let at = 0; at < text.length; at += size) write(text.slice(at, at + size));
    expect(shown[0]).toMatch(/^before\n/);
    end();
    expect(shown.join('')).toBe(knowing().redact(text));
  }
});

test.each([`lin_api_${filler(40)}`, `shpat_${'0a1b2c3d'.repeat(4)}`, `glsa_${filler(32)}_0a1b2c3d`])(
  'hides a token that only secretlint knows: %s',
  (token) => expect(knowing().redact(`KEY="${token}"`)).toBe(`KEY="${PLACEHOLDER}"`),
);

test.each([
  ['postgres://app:app_password@db:5432/app', false],
  ['postgres://app:hunter22@localhost/app', false],
  ['psql postgres://u:$DB_PASS_2@h', false],
  ['.sk-fading-circle-animation-delay-step-10 {}', false],
  [`sk_test_${'0'.repeat(24)}`, false],
  ['user=read();password=prompt2();', false],
  [`postgres://app:${VALUE}@localhost/app`, true],
  ['postgres://app:hunter22@db.made-up.net/app', true],
  [`Server=db;Password=${VALUE}`, true],
])('whether %s is a reason to revert an edit: %s', (text, isSecret) => {
  expect(knowing().containsSecret(text)).toBe(isSecret);
});
