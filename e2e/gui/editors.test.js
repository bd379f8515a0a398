// What VS Code's chat cannot show: a rich editor, a frame in a process of its own, and Enter. The pages
// follow the reports that the profiles were written from, so they prove the backends, not those profiles.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { Project } from "../harness/project.js";
import { eventually, installed } from "../harness/tools.js";
import { chromiumLine, Page } from "./browser.js";
import { Desktop } from "./desktop.js";
import { settingsFor } from "./workbench.js";

const MODULES = ["view", "state", "model", "transform"].map((name) => `prosemirror-${name}`).concat("orderedmap");

async function mountEditor(editorClass) {
  const { EditorView } = await import("prosemirror-view");
  const { EditorState } = await import("prosemirror-state");
  const { Schema } = await import("prosemirror-model");
  const paragraph = { content: "text*", toDOM: () => ["p", 0], parseDOM: [{ tag: "p" }] };
  const schema = new Schema({ nodes: { doc: { content: "paragraph+" }, paragraph, text: {} } });
  const submit = () => {
    fetch("/submitted", { method: "POST", body: view.state.doc.textContent });
    view.updateState(EditorState.create({ schema }));
    return true;
  };
  const view = new EditorView(document.querySelector("#editor"), {
    state: EditorState.create({ schema }),
    attributes: { class: editorClass },
    handleKeyDown: (_, { key }) => key === "Enter" && submit(),
  });
  document.querySelector("button").onclick = submit;
  fetch("/mounted");
}

const chat = (editorClass, button) => `
  <script type="importmap">${JSON.stringify({ imports: Object.fromEntries(MODULES.map((name) => [name, `/${name}`])) })}</script>
  <style>.ProseMirror { white-space: pre-wrap }</style>
  <div class="ui-prompt-input" role="group"><div id="editor"></div><button ${button}>Send</button></div>
  <script type="module">(${mountEditor})("${editorClass}")</script>`;
const NOTES = "<textarea autofocus>mine</textarea>";
const PAGES = {
  "/cursor": `<title>shop - Cursor</title>${NOTES}${chat("ui-prompt-input-editor__input", 'class="ui-prompt-input-submit-button"')}`,
  "/kiro": `<title>shop - Kiro</title>${NOTES}<iframe src="http://localhost:8081/webview"></iframe>`,
  "/webview": '<iframe src="/active-frame"></iframe>',
  "/active-frame": chat("tiptap", 'data-variant="submit"'),
};

for (const [ide, backend, what] of [
  ["kiro", "cdp", "in a webview, by its button, over CDP"],
  ["cursor", "cdp", "by Enter, over CDP"],
  ["cursor", "native", "by Enter, over AT-SPI"],
]) {
  test(`ProseMirror is woken ${what}`, async (context) => {
    const [project, asked, submitted] = [new Project(), [], []];
    const desktop = await Desktop.open(project);
    const server = createServer(async (request, response) => {
      asked.push(request.url);
      if (request.url === "/submitted") submitted.push(await text(request));
      const isModule = MODULES.includes(request.url.slice(1));
      response.setHeader("Content-Type", isModule ? "text/javascript" : "text/html");
      const path = `${installed("AMR_E2E_BROWSER_PACKAGES")}${request.url}/dist/index.js`;
      response.end(isModule ? readFileSync(path) : PAGES[request.url]);
    }).listen(8081, "127.0.0.1");
    context.after(async () => {
      desktop.close();
      server.close();
      await Promise.all([once(server, "close"), project.remove()]);
    });
    const line = [...chromiumLine(desktop), "--remote-debugging-port=9222", `--app=http://127.0.0.1:8081/${ide}`];
    desktop.start(line, backend === "native" ? { ACCESSIBILITY_ENABLED: "1" } : {});
    const page = await Page.on(9222);
    await eventually("the editor is there", () => asked.includes("/mounted"));
    project.env = desktop.env;
    await (await project.agent(ide, ide)).call("status");
    project.configure(settingsFor(ide, { backend }));
    const trial = (wanted) =>
      eventually(`the dry run says ${wanted}`, async () =>
        wanted.test((await project.attempt("wake", ide, "--dry-run")).text),
      );

    await trial(/gui: ready/);
    const { text: said } = await project.attempt("wake", ide);
    assert.match(said, /gui: sent/);
    assert.match(
      await eventually("it arrives", () => submitted.join("|")),
      /^AMR: you have mail\. Call the amr inbox tool\. w\d+$/,
    );
    await eventually("the focus is back", () => page.evaluate(() => document.activeElement.value === "mine"));

    desktop.xdotool("key", "Tab", "type", "a draft");
    await trial(/`empty`: there is a draft/);
  });
}
