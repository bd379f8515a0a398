// Another program that speaks Standard Webhooks. The official library signs and judges.

import { randomUUID } from "node:crypto";
import { require } from "../../harness/tools.js";
import { deliver, SECRETS } from "../room.js";
import { StandIn } from "./standin.js";

const { Webhook } = require("standardwebhooks");

export function signed(payload, { id = randomUUID(), at = new Date(), secret = SECRETS.CI_SECRET } = {}) {
  const body = typeof payload === "string" ? payload : JSON.stringify(payload);
  const signature = new Webhook(secret).sign(id, at, body);
  return [
    body,
    { "webhook-id": id, "webhook-timestamp": String(Math.floor(at / 1000)), "webhook-signature": signature },
  ];
}

export const tell = (text, data, options) =>
  deliver("ci", ...signed({ type: "build.failed", data: { text, author: "jenkins", ...data } }, options));

export class Endpoint extends StandIn {
  received = [];

  settings(more) {
    return { name: "ci", kind: "webhook", webhook_secret_env: "CI_SECRET", url: `${this.url}/in`, ...more };
  }

  answer({ raw, headers }) {
    try {
      this.received.push(new Webhook(SECRETS.CI_SECRET).verify(raw, headers));
      return [204, ""];
    } catch (error) {
      return this.refuse(401, error.message);
    }
  }
}
