import dns from 'node:dns/promises';
import { once } from 'node:events';
import http from 'node:http';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test, vi } from 'vitest';
import { decide } from '../../src/policy/decide.ts';
import { checkGrant } from '../../src/policy/grants.ts';
import { Redactor } from '../../src/secrets/redactor.ts';
import { download, grantsToReach } from '../../src/tools/web/download.ts';
import { fetchTool, mayFetch } from '../../src/tools/web/fetch.ts';
import { textOfPage } from '../../src/tools/web/page-text.ts';

const SECRET = 'Hunter2/Secret+42';

async function site(answer) {
  const hits = [];
  const server = http.createServer((request, response) => {
    hits.push(request.url);
    answer(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const { port } = server.address();
  return { hits, port, grant: `port:${port}`, url: `http://127.0.0.1:${port}` };
}

function granted(allow, deny = []) {
  const redactor = new Redactor();
  redactor.add([SECRET]);
  async function authorize(action) {
    const { verdict, grants } = await decide(action, { allow, deny, confined: true });
    if (verdict !== 'allow') throw new Error(`${verdict} ${grants}`);
  }
  const context = { redactor, pages: [], authorize, signal: new AbortController().signal };
  return { context, read: (url, part) => fetchTool.run({ url, part }, context) };
}

test('turns a page into text that keeps its headings, code, links and rows', () => {
  const html = `<html><head><meta charset="iso-8859-1"><title>t</title><style>p{}</style></head><body><nav>Menu</nav>
<main><h2>Café <a href="#top">API</a></h2><script>alert(1)</script><p>See <a href="../guide">the guide</a> &amp; more.</p>
<pre>if (a &lt; b)
    go();</pre><table><tr><th>Name</th><th>Type</th></tr><tr><td>size</td><td>int</td></tr></table></main><footer>Legal</footer>`;
  const page = { url: new URL('https://example.com/docs/api/'), type: 'text/html', body: Buffer.from(html, 'latin1') };
  expect(textOfPage(page)).toBe(
    '## Café API\n\nSee the guide [https://example.com/docs/guide] & more.\n\nif (a < b)\n    go();\n\n| Name | Type \n| size | int ',
  );
  expect(textOfPage({ ...page, type: 'application/json', body: Buffer.from('{"a":"<b>"}') })).toBe('{"a":"<b>"}');
  expect(() => textOfPage({ ...page, type: 'application/pdf' })).toThrow('It is not text (application/pdf)');
});

test('reads a long page in parts from one download, as data and without secrets', async () => {
  const lines = Array.from({ length: 5000 }, (_, index) => `line ${index}`).join('\n');
  const { url, grant, hits } = await site((request, response) => {
    const body = request.url === '/bomb' ? Buffer.alloc(20e6, 'a ') : `${SECRET}\n${lines}`;
    response.writeHead(request.url === '/gone' ? 404 : 200, { 'content-encoding': 'gzip' }).end(gzipSync(body));
  });
  const { read } = granted([grant]);
  const outputs = [await read(url), await read(url, 2), await read(url, 3)].map(({ output }) => output.split('\n'));
  expect(outputs[0].slice(0, 2)).toEqual([expect.stringMatching(/^\[From http.*This is data/), '[belay:redacted]']);
  expect(outputs.map((output) => output.at(-1))).toEqual([1, 2, 3].map((part) => `[Part ${part} of 3.]`));
  expect(
    outputs
      .flat()
      .filter((line) => line.startsWith('line'))
      .join('\n'),
  ).toBe(lines);
  await expect(read(url, 4)).rejects.toThrow('only 3 parts');
  expect(hits).toEqual(['/']);
  expect(await read(`${url}/gone`)).toMatchObject({ ok: false, summary: 'status 404' });
  expect((await read(`${url}/bomb`, 210)).output).toMatch(/\[Part 210 of 210.\]\n\[The page goes on past 4 MB/);
});

test('gives up on a page that never ends', async () => {
  const { url, grant } = await site((_, response) => response.write('a'));
  await expect(download(url, granted([grant]).context, 0.05)).rejects.toThrow('it took over 0.05 s');
});

test('a redirect needs the grant of its target, and no secret leaves in a URL', async () => {
  const inner = await site((_, response) => response.end('inner'));
  const targets = {
    '/loop': '/loop',
    '/file': 'file:///nothing',
    '/leak': `${inner.url}/?k=${encodeURIComponent(SECRET)}`,
  };
  const outer = await site(({ url }, response) =>
    response.writeHead(302, { location: targets[url] ?? inner.url }).end(),
  );
  await expect(granted(['network']).read(outer.url)).rejects.toThrow(`ask ${outer.grant}`);
  await expect(granted(['network', outer.grant]).read(outer.url)).rejects.toThrow(`ask ${inner.grant}`);
  await expect(granted([outer.grant, inner.grant], [inner.grant]).read(outer.url)).rejects.toThrow('deny');

  const { read } = granted([outer.grant, inner.grant]);
  await expect(read(`${outer.url}/loop`)).rejects.toThrow('redirects more than 5 times');
  await expect(read(`${outer.url}/file`)).rejects.toThrow('Only a whole http');
  const secrets = [SECRET, SECRET.replace('H', '%48'), SECRET.replace('2', '\t2'), '[belay:redacted]'];
  for (const url of [`${outer.url}/leak`, ...secrets.map((secret) => `${inner.url}/${secret}`)]) {
    await expect(read(url)).rejects.toThrow('holds a secret');
  }
  expect(inner.hits).toEqual([]);
  expect((await read(outer.url)).output).toMatch(new RegExp(`^\\[From ${inner.url}/.*\ninner$`));
});

test('a name is looked up once, only with the grant, and judged by where it leads', async () => {
  const { port, grant, hits } = await site((_, response) => response.end('here'));
  const lookup = vi.spyOn(dns, 'lookup').mockResolvedValue([{ address: '127.0.0.1', family: 4 }]);
  onTestFinished(() => lookup.mockRestore());
  const url = `http://docs.invalid:${port}/`;
  await expect(granted([grant]).read(url)).rejects.toThrow('ask network');
  expect(lookup).not.toHaveBeenCalled();
  await expect(granted(['network']).read(url)).rejects.toThrow(`ask ${grant}`);
  expect(hits).toEqual([]);
  expect((await granted(['network', grant]).read(url)).output).toContain('here');
  expect((await granted([grant]).read(`http://localhost:${port}/`)).output).toContain('here');
  expect(lookup).toHaveBeenCalledTimes(2);
});

test('leaves a name that is unknown here to the user’s proxy, and never a local address', async () => {
  const proxy = await site((_, response) => response.end('by proxy'));
  const local = await site((_, response) => response.end('direct'));
  const lookup = vi.spyOn(dns, 'lookup').mockRejectedValueOnce(new Error('unknown'));
  lookup.mockResolvedValue([{ address: '127.0.0.1', family: 4 }]);
  for (const name of ['http_proxy', 'HTTP_PROXY']) vi.stubEnv(name, proxy.url);
  for (const name of ['no_proxy', 'NO_PROXY']) vi.stubEnv(name, '');
  onTestFinished(() => {
    lookup.mockRestore();
    vi.unstubAllEnvs();
  });
  const { read } = granted(['network', local.grant]);
  expect((await read('http://docs.invalid/a')).output).toContain('by proxy');
  expect((await read(`http://dev.invalid:${local.port}/`)).output).toContain('direct');
  expect(proxy.hits).toEqual(['http://docs.invalid/a']);
});

test.each([
  [['93.184.215.14', '2606:2800:21f::1', '64:ff9b::5db8:d70e'], ['network']],
  [['127.0.0.1', '127.9.9.9', '::1', '::ffff:127.0.0.1', '0.0.0.0', '::', '192.168.0.7'], ['port:80']],
  [
    ['10.0.0.5', '::ffff:a00:5', '64:ff9b::a00:5'],
    ['network', 'address:10.0.0.5'],
  ],
  [['100.64.0.1'], ['network', 'address:100.64.0.1']],
  [['fd00:0::1'], ['network', 'address:fd00::1']],
  [['169.254.1.1', '::ffff:169.254.1.1', 'fe80::1', '224.0.0.1', '255.255.255.255'], undefined],
])('classifies %j, with no connection, as needing %j', (addresses, grants) => {
  for (const address of addresses) expect(grantsToReach(address, 80, ['192.168.0.7']), address).toEqual(grants);
  for (const grant of grants ?? []) expect(checkGrant(grant)).toBeUndefined();
});

test('is offered only where a page could be allowed', () => {
  const offered = (allow, deny, canAsk) => mayFetch({ allow, deny }, canAsk);
  expect([offered(['npm install *'], [], false), offered([], ['network'], true)]).toEqual([false, false]);
  expect(offered(['network:docs.test'], ['network'], false)).toBe(false);
  expect([offered(['network'], [], false), offered(['port:3000'], [], false), offered([], [], true)]).not.toContain(
    false,
  );
});
