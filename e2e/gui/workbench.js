// The real VS Code workbench: code-server, shown in Chromium, with the scripted participant.

import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { eventually, installed } from "../harness/tools.js";
import { chromiumLine, Page } from "./browser.js";

const SERVER = "127.0.0.1:8080";
export const PORT = 9222;
const SETTINGS = {
  "chat.disableAIFeatures": false,
  "workbench.startupEditor": "none",
  "files.autoSave": "off",
  "chat.tools.global.autoApprove": false,
};

export class Workbench {
  constructor(project, desktop) {
    Object.assign(this, { project, desktop });
  }

  async serve() {
    const [home, programs] = [this.project.env.HOME, installed("AMR_E2E_CODE_SERVER")];
    cpSync(join(import.meta.dirname, "participant"), join(home, "extensions/amr.participant-1.0.0"), {
      recursive: true,
    });
    mkdirSync(join(home, "code/User"), { recursive: true });
    writeFileSync(join(home, "code/User/settings.json"), JSON.stringify(SETTINGS));
    writeFileSync(join(home, "witness.jsonl"), "");
    const options = `--auth none --bind-addr ${SERVER} --disable-telemetry --disable-update-check --disable-workspace-trust`;
    const folders = ["--user-data-dir", join(home, "code"), "--extensions-dir", join(home, "extensions")];
    this.desktop.start(["code-server", ...options.split(" "), ...folders, "--enable-proposed-api", "amr.participant"], {
      PATH: `${programs}:${this.desktop.env.PATH}`,
    });
    await eventually("code-server answers", () =>
      fetch(`http://${SERVER}/healthz`).then(
        ({ ok }) => ok,
        () => false,
      ),
    );
  }

  addressOf(folder) {
    return `http://${SERVER}/?folder=${folder}`;
  }

  /** Waits until the window of `folder` has its chat open. */
  async meet(port, folder = this.project.folder) {
    this.page = await Page.on(port, ({ url }) => url.endsWith(folder));
    await eventually("the participant is there", () => existsSync(`${folder}.socket`));
    await this.command("workbench.action.chat.open");
    await eventually("the chat is open", () => this.page.has(".interactive-input-part .native-edit-context"));
  }

  async tell(deed, ...words) {
    const answer = await new Promise((done, fail) =>
      request({ socketPath: `${this.project.folder}.socket`, method: "POST", agent: false }, done)
        .on("error", fail)
        .end(JSON.stringify([deed, ...words])),
    );
    const { result, error } = await json(answer);
    assert(!error, error);
    return result;
  }

  command(...words) {
    return this.tell("command", ...words);
  }

  witnessed(key) {
    const lines = readFileSync(join(this.project.env.HOME, "witness.jsonl"), "utf8").split("\n").slice(0, -1);
    return lines.map((line) => JSON.parse(line)[key]).filter((value) => value !== undefined);
  }
}
