// A scratch project with a home of its own, its server, and agents that are real MCP clients.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { amrPath, eventually, require } from "./tools.js";

const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const CLIENT_NAMES = { codex: "codex-mcp-client", claude: "claude-code", gemini: "gemini-cli-mcp-client" };

export class Project {
  #root = mkdtempSync(join(tmpdir(), "amr"));
  #endings = [];
  /** The PATH is empty, so that no IDE or browser of the developer's own is found. */
  env = {
    HOME: this.#root,
    AMR_HOME: join(this.#root, "rooms"),
    TMPDIR: this.#root,
    TMUX_TMPDIR: this.#root,
    PATH: join(this.#root, "none"),
  };

  constructor(name = "shop") {
    this.folder = join(this.#root, name);
    mkdirSync(this.folder);
  }

  /** Another project of the same person. It is removed with this one. */
  beside(name) {
    const other = new Project(name);
    other.env = this.env;
    this.#endings.push(() => other.remove());
    return other;
  }

  amr(...words) {
    return JSON.parse(
      execFileSync(amrPath, [...words, "--json"], { cwd: this.folder, env: this.env, maxBuffer: 1 << 26 }),
    );
  }

  /** For a command that must run beside the test, or that may be refused. */
  attempt(...words) {
    return new Promise((done) =>
      execFile(amrPath, words, { cwd: this.folder, env: this.env, maxBuffer: 1 << 26 }, (error, stdout, stderr) =>
        done({ code: error?.code ?? 0, text: stdout + stderr }),
      ),
    );
  }

  /** Makes the project a git repository, and puts on the PATH the programs that a code review needs. */
  useGit() {
    mkdirSync(this.env.PATH);
    for (const name of ["git", "sh", "bwrap"]) {
      const folder = process.env.PATH.split(":").find((folder) => existsSync(join(folder, name)));
      if (folder) symlinkSync(join(folder, name), join(this.env.PATH, name));
    }
    this.git("init", "--quiet", "--initial-branch=main");
    this.git("config", "user.name", "test");
    this.git("config", "user.email", "test@example.invalid");
  }

  git(...words) {
    return execFileSync("git", words, { cwd: this.folder, env: this.env, encoding: "utf8" });
  }

  /** Writes amr.yaml, and trusts it. */
  configure(settings) {
    this.write("amr.yaml", JSON.stringify(settings));
    this.amr("trust", "--yes");
  }

  write(path, content) {
    mkdirSync(dirname(join(this.folder, path)), { recursive: true });
    writeFileSync(join(this.folder, path), content);
  }

  /** Starts a command that prints a sign-in link, and gives that with a way to stop it. */
  async start(...words) {
    const child = spawn(amrPath, words, { cwd: this.folder, env: this.env, stdio: ["ignore", "pipe", "inherit"] });
    const exited = once(child, "exit");
    const stop = (signal) => child.kill(signal) && exited;
    this.#endings.push(() => stop("SIGKILL"));
    let printed = "";
    child.stdout.on("data", (chunk) => {
      printed += chunk;
    });
    const [url] = await eventually("a link is printed", () => /http:\S+desk=\w{64}/.exec(printed));
    return { url, stop };
  }

  async agent(seat, clientName = CLIENT_NAMES[seat]) {
    const client = new Client({ name: clientName, version: "1" });
    const transport = new StdioClientTransport({
      command: amrPath,
      args: ["mcp", "--seat", seat],
      cwd: this.folder,
      env: this.env,
    });
    await client.connect(transport);
    this.#endings.push(() => client.close());
    const call = async (name, args = {}) => {
      const result = await client.callTool({ name, arguments: args });
      assert(!result.isError, result.content[0].text);
      return result.content[0].text;
    };
    const takeTurn = async (tool, args) => {
      await call("inbox");
      for (let offset = 0; offset !== undefined; ) {
        offset = /More: read\(.*offset=(\d+)/.exec(
          await call("read", { offset: Number(offset), meeting: args.meeting }),
        )?.[1];
      }
      return call(tool, args);
    };
    return {
      seat,
      call,
      submit: (kind, body, more) => takeTurn("submit", { kind, body, ...more }),
      vote: (choice, reason, more) => takeTurn("vote", { choice, reason, ...more }),
      leave: () => client.close(),
      kill: () => process.kill(transport.pid, "SIGKILL"),
    };
  }

  labelOf(meeting, seat) {
    return this.amr("minutes", meeting).table.find((text) => text.author === seat).label;
  }

  async remove() {
    await Promise.all(this.#endings.map((end) => end()));
    // A browser's helpers go on writing for a moment after its end.
    const removed = () =>
      rm(this.#root, { recursive: true, force: true }).then(
        () => true,
        () => false,
      );
    await eventually("the scratch folder is removed", removed);
  }
}
