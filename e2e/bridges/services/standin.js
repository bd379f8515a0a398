// What the stand-ins share: a loopback server that notes every request, and every breach of its rules.

import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { text } from "node:stream/consumers";

export class StandIn {
  requests = [];
  /** What a client must never do. A test fails on any. */
  breaches = [];
  /** Each is tried on a request, and used up by the first that it answers. */
  #mishaps = [];
  #limitedUntil = 0;

  async listen(tls) {
    const serve = async (incoming, response) => {
      const [url, raw] = [new URL(incoming.url, this.url), await text(incoming).catch(() => null)];
      // The client was killed in the middle of its request.
      if (raw === null) return;
      const request = {
        method: incoming.method,
        path: url.pathname,
        query: url.searchParams,
        headers: incoming.headers,
        raw,
      };
      request.body = raw && JSON.parse(raw);
      const mishap = this.#mishaps.find(({ line }) => line.test(`${request.method} ${request.path}`));
      this.#mishaps = this.#mishaps.filter((other) => other !== mishap);
      // Another thread's request may have been on its way already.
      if (Date.now() < this.#limitedUntil - 50 && request.path === this.limitedPath)
        this.breaches.push(`${request.path} during a rate limit`);
      const [status, body, headers] = await (mishap
        ? mishap.play(request, () => this.answer(request))
        : this.answer(request));
      this.requests.push({ ...request, status, at: Date.now() });
      response.writeHead(status, headers).end(typeof body === "string" ? body : JSON.stringify(body));
    };
    this.server = (tls ? createTlsServer(tls, serve) : createServer(serve)).listen(0, "127.0.0.1");
    await once(this.server, "listening");
    this.url = `http${tls ? "s" : ""}://127.0.0.1:${this.server.address().port}`;
    return this;
  }

  /** `play` gets the request, and a function that gives the ordinary answer. */
  next(line, play) {
    this.#mishaps.push({ line, play });
  }

  limitNext(line, ms, answer) {
    this.next(line, ({ path }) => {
      [this.#limitedUntil, this.limitedPath] = [Date.now() + ms, path];
      return answer();
    });
  }

  /** The service does it, and the client never hears so. */
  loseNextAnswer(line) {
    this.next(line, async (_, answer) => (await answer()) && [502, "Bad Gateway"]);
  }

  refuse(status, message) {
    this.breaches.push(message);
    return [status, { message }];
  }

  close() {
    this.server.closeAllConnections();
    this.server.close();
  }
}
