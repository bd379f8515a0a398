// Chromium on the desktop, and a bare DevTools line into its pages. Playwright would not do: it
// fakes the focus and a person's gestures, which are what AMR goes by.

import assert from "node:assert/strict";
import { once, setMaxListeners } from "node:events";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { chromiumPath, eventually, PATIENCE_MS, screensFolder } from "../harness/tools.js";

export const COMPOSER = ".interactive-input-part .native-edit-context";
export const ENTRY = ["paste", "textupdate"];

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
    page.#socket = new WebSocket(target.webSocketDebuggerUrl);
    setMaxListeners(0, page.#socket);
    await once(page.#socket, "open");
    return page;
  }

  #next(isWanted) {
    return new Promise((done, fail) => {
      const signal = AbortSignal.timeout(PATIENCE_MS);
      signal.addEventListener("abort", () => fail(new Error("the page gave no answer")));
      const hear = ({ data }) => {
        const message = JSON.parse(data);
        if (isWanted(message)) done(message);
      };
      this.#socket.addEventListener("message", hear, { signal });
    });
  }

  async call(method, params = {}) {
    const id = ++this.#count;
    this.#socket.send(JSON.stringify({ id, method, params }));
    const answer = await this.#next((message) => message.id === id);
    assert(!answer.error && !answer.result.exceptionDetails, JSON.stringify(answer));
    return answer.result;
  }

  /** Runs `deed` in the page at the first of these events in VS Code's composer. */
  onceInChat(types, deed) {
    return this.evaluate(
      `(types) => {
      const [once, composer] = [new AbortController(), document.querySelector("${COMPOSER}")];
      for (const target of [composer, composer.editContext]) {
        for (const type of types) {
          target.addEventListener(type, () => (once.abort(), (${deed})()), { capture: true, signal: once.signal });
        }
      }
    }`,
      types,
    );
  }

  /** Holds the page still at the moment when text is entered into it, while `deed` is done. */
  async interrupt(begin, deed) {
    await this.call("Debugger.enable");
    await this.onceInChat(ENTRY, () => {
      // biome-ignore lint/suspicious/noDebugger: that is how the test gets its moment
      debugger;
    });
    const [begun] = [begin(), await this.#next(({ method }) => method === "Debugger.paused")];
    await deed();
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send('{"id":0,"method":"Debugger.disable"}');
    return begun;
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
