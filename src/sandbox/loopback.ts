import { connect, createServer, type Server, type Socket } from 'node:net';

/** Joins a socket to a port on this side's loopback, whichever address family listens there. */
export function joinToPort(socket: Socket, port: number): void {
  const other = connect({
    port,
    host: 'localhost',
    allowHalfOpen: true,
    autoSelectFamily: true,
    lookup: (_host, _options, found) =>
      found(null, [
        { address: '127.0.0.1', family: 4 },
        { address: '::1', family: 6 },
      ]),
  });
  socket.allowHalfOpen = true;
  socket.on('error', () => other.destroy());
  other.on('error', () => socket.destroy());
  socket.pipe(other).pipe(socket);
}

/** Connections arrive paused, so that they can be handed to another process with nothing read. */
export function listenOn(host: string, port: number, onConnection: (socket: Socket) => void): Promise<Server> {
  return new Promise((resolve, reject) => {
    const server = createServer({ pauseOnConnect: true }, onConnection);
    server.on('error', reject).listen(port, host, () => resolve(server));
  });
}
