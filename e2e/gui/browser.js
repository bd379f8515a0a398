// Chromium on the desktop, and a bare DevTools line into its pages. Playwright would not do: it
// fakes the focus and a person's gestures, which are what AMR goes by.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromiumPath, eventually, screensFolder } from "../harness/tools.js";

export const chromiumLine = (desktop) => [
  chromiumPath,
  `--user-data-dir=${mkdtempSync(join(desktop.env.HOME, "chromium"))}`,
  ..."--disable-gpu --disable-quic --no-first-run --disable-background-networking".split(" "),
  ..."--disable-component-update --disable-sync --password-store=basic --window-size=1300,800".split(" "),
  ...(process.getuid() === 0 ? ["--no-sandbox"] : []),
];

export async function pagesOn(port) {
  const targets = await fetch(`http://127.0.0.1:${port}/json`).then(
    (answer) => answer.json(),
    () => [],
  );
  return targets.filter(({ type }) => type === "page");
}

export class Page {
  #socket;
  #count = 0;

  static async on(port, isWanted = () => true) {
    const page = new Page();
    const target = await eventually("the page opens", async () => (await pagesOn(port)).find(isWanted));
    page.id = target.id;
    page.#socket = new WebSocket(target.webSocketDebuggerUrl);
    await once(page.#socket, "open");
    return page;
  }

  async call(method, params = {}) {
    const id = ++this.#count;
    const answer = await new Promise((done) => {
      const hear = ({ data }) => {
        if (JSON.parse(data).id !== id) return;
        this.#socket.removeEventListener("message", hear);
        done(JSON.parse(data));
      };
      this.#socket.addEventListener("message", hear);
      this.#socket.send(JSON.stringify({ id, method, params }));
    });
    assert(!answer.error && !answer.result.exceptionDetails, JSON.stringify(answer));
    return answer.result;
  }

  async evaluate(deed, ...words) {
    const expression = `(${deed})(...${JSON.stringify(words)})`;
    return (await this.call("Runtime.evaluate", { expression, returnByValue: true, awaitPromise: true })).result.value;
  }

  has(selector) {
    return this.evaluate((selector) => document.querySelector(selector)?.checkVisibility() ?? false, selector);
  }

  async screenshot(name) {
    const { data } = await this.call("Page.captureScreenshot");
    writeFileSync(join(screensFolder, `${name}.png`), data, "base64");
  }

  leave() {
    this.#socket.close();
  }
}
