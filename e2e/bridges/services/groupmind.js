// A GroupMind room, as far as its clients' calls show it: the latest messages, in no order.

import { SECRETS } from "../room.js";
import { StandIn } from "./standin.js";

export class Groupmind extends StandIn {
  messages = [];
  largestPage = Infinity;

  settings(more) {
    return {
      name: "team",
      kind: "groupmind",
      room: "dev",
      api_url: this.url,
      token_env: "ROOM_KEY",
      poll: "200ms",
      ...more,
    };
  }

  say(body, from = "@grace") {
    const count = this.messages.length;
    const author = [{ from }, { sender: from }, { user: { handle: from } }, { author: { handle: from } }][count % 4];
    // Several share each second.
    this.messages.push({
      id: `id-${(count * 7919) % 10007}`,
      body,
      created_at: new Date(1.8e12 + (count >> 2) * 1000).toISOString(),
      ...author,
    });
    return this.messages.at(-1);
  }

  answer({ method, path, query, headers, body }) {
    if (headers["x-api-key"] !== SECRETS.ROOM_KEY) return [401, { error: "Invalid API key" }];
    if (method === "POST" && path === "/messages" && body.room === "dev") return [201, this.say(body.body, "@us")];
    if (path !== "/rooms/dev/messages") return this.refuse(404, `Not found: ${path}`);
    const page = this.messages.slice(-Math.min(Number(query.get("limit")), this.largestPage));
    page.sort((one, other) => one.id.localeCompare(other.id));
    return [200, this.requests.length % 2 ? { messages: page } : page];
  }
}
