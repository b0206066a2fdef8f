// A program that undoes a stored run through the built library, and prints what that gave.
import { createSession } from 'belay-agent';

const [cwd, resume] = process.argv.slice(2);
const session = await createSession({ cwd, resume, lazyModel: true });
console.log(JSON.stringify(await session.undo()));
await session.close();
