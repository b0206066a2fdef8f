import type { AddressInfo, Server, Socket } from 'node:net';
import type { Connection } from './connection.ts';
import { listenOn } from './loopback.ts';

interface Preview {
  owner: Connection;
  port: number;
  hostPort: number;
  server?: Server;
  /** The tree's other confinements that have been given a way to it. */
  guests: Set<Connection>;
}

/** Servers of background jobs, made reachable for the user and for commands with other access. */
export class Previews {
  private readonly all = new Set<Preview>();

  /** A server that `isPrivate` gets a port on the user's loopback: the same one, if that is free. */
  async open(owner: Connection, port: number, isPrivate: boolean): Promise<Preview> {
    const handOver = (socket: Socket) => owner.forward(socket, port);
    const listen = (hostPort: number) => listenOn('127.0.0.1', hostPort, handOver);
    const server = isPrivate ? await listen(port).catch(() => listen(0)) : undefined;
    const hostPort = server ? (server.address() as AddressInfo).port : port;
    const preview = { owner, port, hostPort, server, guests: new Set<Connection>() };
    this.all.add(preview);
    return preview;
  }

  async shareWith(guest: Connection): Promise<void> {
    for (const { owner, port, hostPort, guests } of this.all) {
      if (owner === guest || guests.has(guest) || guest.hasBridge(port)) continue;
      guests.add(guest);
      await guest.bridge(port, hostPort);
    }
  }

  async close(preview: Preview): Promise<void> {
    this.all.delete(preview);
    preview.server?.close();
    await Promise.allSettled([...preview.guests].map((guest) => guest.unbridge(preview.port)));
  }
}
