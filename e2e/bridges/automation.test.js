import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inspect, press, scenario, sees } from "../dashboard/browser.js";
import { amrPath, eventually } from "../harness/tools.js";
import { bridged, Room, SECRETS } from "./room.js";
import { Endpoint, tell } from "./services/endpoint.js";

/** Gives the project real programs, and a way to ask its own tmux server. */
function withTmux(project) {
  project.env.PATH = "/usr/bin:/bin";
  return (...words) => execFileSync("tmux", words, { env: project.env, encoding: "utf8" });
}

bridged("rules match by each key, keep their cooldown through a restart, and stop at `last`", async (room, project) => {
  const [endpoint, codex] = [await room.open(Endpoint), await room.agent("codex")];
  await room.serve({
    bridges: [endpoint.settings({ deliver_to: [] })],
    automation: [
      { name: "mute", when: { author: "noisy" }, last: true },
      { name: "called", when: { mention: "codex" }, deliver_to: ["codex"] },
      {
        name: "outage",
        when: { keyword: ["outage", "障害"], kind: "build" },
        cooldown: "1h",
        deliver_to: ["director"],
      },
      { name: "ticket", when: { bridge: "ci", regex: "SHOP-\\d+" }, task: "Look into {title} for {author}" },
    ],
  });
  await tell("@codex outage SHOP-1", { author: "noisy" });
  for (const text of [
    "@codex-2 or me@codex.dev, on outages of shop-1",
    "Hi @Codex, see this",
    "An OUTAGE!",
    "SHOP-12 {author}",
    "SHOP-13 {author}",
  ])
    await tell(text);
  await room.server.stop("SIGKILL");
  await room.serve();
  await tell("本番で障害です");
  assert.deepEqual(
    (await room.arrivals()).map(({ to }) => to),
    ["", "", "codex", "director", "", "", ""],
  );
  assert.match(await codex.call("inbox"), /see this/);
  assert.deepEqual(
    project.amr("status").tasks.map(({ title }) => title),
    ["Look into SHOP-12 {author} for jenkins", "Look into SHOP-13 {author} for jenkins"],
  );
  assert.equal(room.receipts().at(-1).detail, "outage: it is cooling down");
});

bridged("a rule's command gets outside text as a file, and no secret", async (room, project) => {
  const [endpoint, tmux] = [await room.open(Endpoint), withTmux(project)];
  project.write(
    "triage.sh",
    'echo "number $1"; cat "$AMR_EVENT" > event.json; env > env.txt; "$2" send director hi 2> said; true',
  );
  await room.serve({
    bridges: [endpoint.settings()],
    commands: { allow: [["sh", "triage.sh", "*", amrPath]] },
    automation: [{ name: "triage", when: { bridge: "ci" }, run: ["sh", "triage.sh", "{number}", amrPath] }],
  });
  const text = "$(touch made) `touch made`; touch made #{run-shell 'touch made'}";
  await tell(text, { number: 12, author: "$(touch made)" });
  const ran = await eventually("it has run", () => room.receipts().find(({ action }) => action === "exec"));
  assert.deepEqual([ran.status, ran.output, ran.trace], ["ok", "number 12\n", room.receipts()[0].trace]);
  const read = (name) => readFileSync(join(project.folder, name), "utf8");
  assert.equal(JSON.parse(read("event.json")).text, text);
  assert(!existsSync(join(project.folder, "made")));
  assert.match(read("said"), /neither the Director nor a seat/);
  assert(!(read("env.txt") + tmux("show-environment", "-g")).includes(SECRETS.CI_SECRET));
  assert.equal(tmux("list-windows", "-a", "-F", "#{window_name}"), "triage\n");
  tmux("kill-server");
});

bridged(
  "amr exec shows a command in its window, and ends it and its children at the time-out",
  async (room, project) => {
    const tmux = withTmux(project);
    project.write("check.sh", "echo out; echo err >&2; exit $1");
    project.write("hang.sh", "sleep 900 & echo $! > child.pid; echo waiting; wait");
    project.configure({
      commands: {
        allow: [
          ["sh", "check.sh", "*"],
          ["sh", "hang.sh"],
        ],
      },
    });
    const exec = async (...words) => JSON.parse((await project.attempt("--json", "exec", ...words)).text);
    const childHasEnded = () => {
      const stat = `/proc/${readFileSync(join(project.folder, "child.pid"), "utf8").trim()}/stat`;
      return eventually("its child has ended", () => !existsSync(stat) || / Z /.test(readFileSync(stat, "utf8")));
    };
    for (const code of [0, 3]) {
      const { status, exit_code, output, window } = await exec("--window", "tests", "sh", "check.sh", String(code));
      assert.deepEqual([status, exit_code, output], [code ? "error" : "ok", code, "out\nerr\n"]);
      assert.match(tmux("capture-pane", "-p", "-S", "-", "-t", window), /out\nerr/);
    }
    const late = await exec("--timeout", "2s", "sh", "hang.sh");
    assert.deepEqual([late.status, late.exit_code, late.output], ["timeout", null, "waiting\n"]);
    await childHasEnded();

    const closed = exec("--window", "long", "sh", "hang.sh");
    const target = late.window.replace(/:.*/, ":long");
    await eventually(
      "it runs",
      () => /long/.test(tmux("list-windows", "-a")) && /waiting/.test(tmux("capture-pane", "-p", "-t", target)),
    );
    assert.match(
      (await project.attempt("exec", "--window", "long", "sh", "hang.sh")).text,
      /still running in the window long/,
    );
    tmux("kill-window", "-t", target);
    assert.equal((await closed).status, "error");
    await childHasEnded();
    assert.deepEqual(
      room.receipts().map(({ status }) => status),
      ["ok", "error", "timeout", "error", "error"],
    );
    tmux("kill-server");
  },
);

scenario(
  "the dashboard shows health, dead letters and receipts, and retries in one click",
  async ({ project, page }) => {
    const room = new Room(project);
    const [endpoint, claude] = [await room.open(Endpoint), await room.agent("claude")];
    const unset = { name: "repo", kind: "github", repo: "acme/shop", token_env: "UNSET_TOKEN" };
    await room.serve({ bridges: [endpoint.settings({ deliver_to: ["claude", "director"] }), unset] });
    try {
      await page.goto(room.server.url);
      await page.getByRole("link", { name: "Bridges", exact: true }).click();
      await sees(page.locator("#bridge-repo"), "UNSET_TOKEN is not set");
      await tell("forged", {}, { secret: btoa("another secret") });
      const { id } = await tell("The build of **main** is red. <img src=x onerror=alert(1)>");
      endpoint.next(/POST/, () => [410, { message: "Gone" }]);
      await claude.call("send", { reply_to: id, body: "The tax lookup timed out; I am on it." });
      await sees(page.locator("#dead-letters"), "its endpoint answered 410 Gone");
      await sees(page.locator("#bridge-ci"), "Failing");
      await sees(page.locator("#bridge-ci"), "Its last post failed.");
      await sees(page.locator("#receipts"), "its signature is missing or wrong");
      await inspect(page, "bridges");
      await press(page, "Retry");
      await page.locator("#dead-letters").waitFor({ state: "detached" });
      await sees(page.locator("#bridge-ci"), "Running");

      await page.getByRole("link", { name: "Mail", exact: true }).click();
      await sees(page.locator("#messages"), "outside:ci/jenkins: posted");
      await page.locator(`#mail-${id}`).getByRole("link", { name: "Reply" }).click();
      await sees(page.locator("h1"), "Thread");
      await inspect(page, "outside-mail");
      await page.getByLabel("Message", { exact: true }).fill("Leave it to claude.");
      await press(page, "Send to ci");
      await eventually("both are out", () => endpoint.received.length === 2);
      assert.deepEqual(
        endpoint.received.map(({ data }) => data.by),
        ["claude", "director"],
      );
    } finally {
      room.close();
    }
  },
);
