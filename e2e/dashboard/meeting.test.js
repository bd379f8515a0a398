import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { eventually } from "../harness/tools.js";
import { inspect, press, scenario, sees } from "./browser.js";

const need = (page, kind) => page.locator(`.need[data-kind="${kind}"]`);

async function steer(page, verb, fill) {
  const menu = page.locator(`[id^=menu-${verb.toLowerCase()}]`);
  await menu.locator("summary").click();
  await fill?.(menu);
  await press(menu, `${verb} m1`);
  await menu.and(page.locator("[open]")).waitFor({ state: "detached" });
}

scenario("a meeting is convened, watched, rejected, revised and approved", async ({ project, page }) => {
  await page.goto((await project.start("serve")).url);
  await sees(page, "Bring your agents to the table");
  await sees(page.locator("#doctor"), "changes wake waiters");
  await inspect(page, "first-run");
  const agents = [await project.agent("codex"), await project.agent("claude"), await project.agent("gemini")];
  const [codex, claude, gemini] = agents;
  await sees(page, "3 of 3 here");

  await page.getByRole("link", { name: "Convene a meeting" }).click();
  await page.getByLabel("Topic").fill("Which queue should we use?");
  await page.getByLabel("Context").fill("We peak at **400** jobs a second.");
  await page
    .getByLabel("Attach")
    .setInputFiles({ name: "jobs.sql", mimeType: "text/plain", buffer: Buffer.from("\ufeffSELECT 1;", "utf16le") });
  await page.getByLabel("debate").check();
  await sees(page.locator("#preview"), "Rebuttal");
  await page.getByLabel("standard").check();
  await sees(page.locator("#preview"), "Review");
  await page.getByLabel("Role of gemini").fill("security reviewer");
  await inspect(page, "convene");
  await press(page, "Convene");
  await sees(page, "Waiting for codex, claude, gemini.");
  const convened = project.amr("minutes", "m1");
  assert.deepEqual(
    convened.context.map(({ body }) => body),
    ["We peak at **400** jobs a second.", "SELECT 1;"],
  );
  assert.deepEqual(
    convened.cast.map(({ role }) => role),
    ["member", "member", "security reviewer"],
  );

  await codex.submit("draft", "Use PostgreSQL.\n```sql\nSELECT * FROM jobs FOR UPDATE SKIP LOCKED;\n```");
  await sees(page.locator(".stepper"), "1 of 3 in");
  await sees(page.locator(".c-keyword"), "SELECT");
  assert.match(await page.locator("#standing .countdown").textContent(), /^1[45]:\d\d left$/);
  await inspect(page, "drafting");
  await claude.submit("draft", "Use Redis streams.");
  await gemini.submit("draft", "Use SQS.");
  for (const agent of agents) await agent.submit("review", `${agent.seat} has read them all.`);
  const [winner, other] = ["codex", "gemini"].map((seat) => project.labelOf("m1", seat));
  await codex.vote(winner, "One system fewer.");
  await claude.vote(winner, "It shares our transactions.");
  await gemini.vote(other, "Vacuum will not keep up.");
  await sees(page.locator(".vote"), `${winner} wins 2 to 1`);
  await sees(page.locator(".vote .dissent"), "Vacuum will not keep up.");
  const bars = await page.locator(".tally rect").evaluateAll((bars) => bars.map((bar) => bar.getAttribute("width")));
  assert.deepEqual(bars, ["66%", "33%", "0%"]);

  await codex.submit("final", "Use PostgreSQL.\nKeep jobs for 30 days.", { actions: ["claude: add the table"] });
  const approval = need(page, "Approval");
  await sees(approval, "Keep jobs for 30 days.");
  assert.match(await page.title(), /^\(1\) Which queue/);
  await press(approval, "Reject with note");
  await sees(approval, "Write a note first.");
  await page.keyboard.type("Seven days will do.");
  await page.keyboard.press("Control+Enter");
  await press(approval, "Reject with note");
  await sees(page, "You sent this back");
  assert.match(await codex.call("inbox"), /Seven days will do/);

  await codex.submit("final", "Use PostgreSQL.\nKeep jobs for 7 days.", { actions: ["claude: add the table"] });
  await sees(approval, "Changes since final, round 1");
  assert.deepEqual(await approval.locator(".changes mark").allTextContents(), ["30", "7"]);
  await inspect(page, "gate");
  await press(approval, "Approve");
  await sees(page, "Nothing needs you");
  assert.equal(project.amr("minutes", "m1").ending, "adopted");
  await sees(page.locator("#timeline"), /Held up by you for/);
  const [download] = await Promise.all([page.waitForEvent("download"), page.locator("#minutes").click()]);
  assert.equal(readFileSync(await download.path(), "utf8"), project.amr("minutes", "m1").markdown);

  await page.getByRole("link", { name: "History" }).click();
  await sees(page.locator("#docket"), "Keep jobs for 7 days.");
  await inspect(page, "history");
  await page.getByRole("searchbox").fill("redis");
  await page.keyboard.press("Enter");
  await page.locator("#hits").waitFor();
  await inspect(page, "search");
  await page.locator("#hits a.title").click();
  await sees(page.locator(":target"), "Use Redis streams.");
  await page.locator("#events summary").click();
  await page.getByRole("link", { name: /handed in .*Use Redis streams/ }).click();
  await sees(page.locator("#looking-back"), "when claude handed in");
  await sees(page.locator("#standing"), "Waiting for gemini.");
  assert.equal(await page.locator(".phase .text").count(), 2);
  assert.equal(await page.locator("main .menu").count(), 0);
  await inspect(page, "as-of");
});

scenario("an approval for a text that has since changed is refused", async ({ project, page, expecting }) => {
  const codex = await project.agent("codex");
  project.write(
    "one.yaml",
    "roles: { member: { can: [draft] } }\nphases: [{ name: draft, collect: draft, from: member, approval: { timeout: 1h } }]",
  );
  project.amr("meet", "Clean up?", "--rules", "one.yaml");
  await codex.submit("draft", "Drop the scratch table.");
  // The page hears of no change, like one in a laptop that has slept.
  await page.route("**/desk/events", () => {});
  let fetches = 0;
  // The first fetch brings the page, and the second is its one refresh.
  const refreshed = page.waitForResponse(
    (response) => response.request().resourceType() === "fetch" && ++fetches === 2,
  );
  await page.goto((await project.start("serve")).url, { waitUntil: "commit" });
  await refreshed;
  project.amr("reject", "a1", "--note", "Say more.");
  await codex.submit("draft", "Drop every table.");
  await expecting(/409/, async () => {
    await press(page, "Approve");
    await sees(page.locator("#toast"), 'No approval "a1" is open.');
    await sees(need(page, "Approval"), "Drop every table.");
  });
  assert.deepEqual(
    project.amr("status").approvals.map(({ id }) => id),
    ["a2"],
  );
});

scenario("a stall, a tie and a question each have their remedy in one click", async ({ project, page }) => {
  project.write("amr.yaml", 'courier: { alert_after: 1h, seats: { gemini: { command: ["/bin/true"] } } }');
  project.write(
    "fast.yaml",
    `roles: { member: { can: [draft, vote] } }
phases: [{ name: draft, collect: draft, from: member, deadline: 1s, on_deadline: wait }, { name: decision, collect: vote, from: member, break_ties: false }]`,
  );
  project.amr("trust", "--yes");
  const [codex, claude] = [await project.agent("codex"), await project.agent("claude"), await project.agent("gemini")];
  await page.goto((await project.start("serve")).url);
  project.amr("meet", "Tabs or spaces?", "--rules", "fast.yaml");
  await codex.submit("draft", "Tabs.");
  await claude.submit("draft", "Spaces.");
  const stalled = need(page, "Stalled");
  await sees(stalled, "Woken by command; no sign of it yet.");
  await inspect(page, "stalled");
  await press(stalled, "Wake gemini");
  await sees(page, "Sent gemini a wake.");
  await press(stalled, "Go on without gemini");
  await sees(page, "Waiting for codex, claude.");

  await codex.vote(project.labelOf("m1", "codex"), "Width is the reader's choice.");
  await claude.vote(project.labelOf("m1", "claude"), "It looks the same everywhere.");
  await claude.call("ask", { question: "May I reformat `vendor/`?", options: ["Yes", "No, leave it"] });
  await sees(need(page, "Undecided"), "Width is the reader's choice.");
  await sees(page.locator("#count"), "2 need you");
  await inspect(page, "tie");
  await press(page, `Choose ${project.labelOf("m1", "claude")}`);
  await press(page, "No, leave it");
  await sees(page, "Nothing needs you");
  assert.equal(project.amr("minutes", "m1").decision[0].body, "Spaces.");
  assert.match(await claude.call("inbox"), /No, leave it/);

  project.amr("meet", "Again?", "--rules", "fast.yaml");
  await press(stalled, "Extend by 10 minutes");
  await sees(page, "Nothing needs you");
});

scenario("a failed tie is combined again, amended, approved and retired", async ({ project, page }) => {
  const seats = { codex: await project.agent("codex"), claude: await project.agent("claude") };
  const { codex, claude } = seats;
  const next = () => seats[project.amr("status").meetings[0].next[0]];
  project.amr("meet", "Which queue?");
  await page.goto((await project.start("serve")).url);
  await page.getByRole("link", { name: "Which queue?" }).click();
  await codex.submit("draft", "Use Redis.\n\nWe run it already.");
  await claude.submit("draft", "Use SQS.\n\nIt needs no care.");
  for (const agent of [codex, claude]) await agent.submit("review", "Both would do.");
  await codex.vote(project.labelOf("m1", "codex"), "It is there.", { amendment: "Cap the queue's length." });
  await claude.vote(project.labelOf("m1", "claude"), "No upkeep.", { amendment: "Add a dead-letter queue." });
  await sees(page.locator("#standing"), "combine: 0 of 1 in");
  await next().submit("draft", "Use both.");
  await next().vote("reject", "Two queues are one too many.");
  await sees(need(page, "Undecided"), "Combined draft");
  await inspect(page, "objection");
  await press(page, "Combine them");
  await sees(page, "Nothing needs you");

  await next().submit("draft", "Use SQS.\n\nRedis stays a cache.");
  await next().vote("approve", "Fine.");
  await next().call("submit", {
    kind: "final",
    body: "Use SQS.\n\nRedis stays a cache.\n\nAdd a dead-letter queue.",
    took: [2],
  });
  await sees(need(page, "Approval"), "Changes from Combined draft");
  await sees(need(page, "Approval"), "Not taken in");
  await inspect(page, "amended");
  await press(page, "Approve");
  await steer(page, "Retire");
  await sees(page.locator("#standing"), "Adopted, and since retired.");
  assert.equal(project.amr("decisions").total, 0);
});

scenario("every control of amr meeting works from the page", async ({ project, page }) => {
  const [codex, claude] = [await project.agent("codex"), await project.agent("claude"), await project.agent("gemini")];
  project.amr("meet", "Which name?");
  await page.goto((await project.start("serve")).url);
  await page.getByRole("link", { name: "Which name?" }).click();
  await steer(page, "Extend", (menu) => menu.getByLabel("By").fill("2h"));
  await sees(page.locator("#standing"), "2h left");
  await steer(page, "Pause");
  await sees(page, "Paused by you.");
  await steer(page, "Resume");
  await steer(page, "Recast", async (menu) => {
    await menu.getByLabel("Drop gemini").check();
    await menu.getByLabel("New role of claude").fill("critic");
    await inspect(page, "recast");
  });
  await codex.submit("draft", "Cart.");
  await page.locator("[id^=menu-advance] summary").click();
  await claude.submit("draft", "Basket.");
  await sees(page.locator("[aria-current=step]"), "Review");
  assert.equal(await page.locator(".menu[open]").count(), 0, "a menu for the draft phase would now skip the review");
  await steer(page, "Advance");
  await steer(page, "Decide", (menu) => menu.getByLabel("B", { exact: true }).check());
  await sees(page.locator("[aria-current=step]"), "Final");
  await steer(page, "Cancel", (menu) => menu.getByLabel("Note").fill("Never mind."));
  await sees(page, "Cancelled in phase final. Never mind.");
  const { steps } = project.amr("minutes", "m1");
  assert.deepEqual(
    steps.map(({ what }) => what.split(" ")[0]),
    ["extended", "paused", "resumed", "recast", "advanced", "decided", "ended"],
  );
  assert.match(steps[3].what, /codex as member, claude as critic$/);
});

scenario("the demo's meeting leaves the approval to its visitor", async ({ project, page, expecting }) => {
  const demo = await project.start("demo", "--meeting", "--no-open");
  await page.goto(demo.url);
  await sees(page, /Waiting for .*ops\./);
  await page.getByLabel("Note").fill("Rehearse twice.");
  await press(page, "Reject with note");
  await sees(need(page, "Approval"), "The Director's condition: Rehearse twice.");
  await press(page, "Approve");
  await sees(page.locator("#ended"), "Adopted");
  await sees(need(page, "Mail"), "That was the demo.");
  await expecting(/ERR_CONNECTION_REFUSED/, async () => {
    assert.deepEqual(await demo.stop("SIGINT"), [0, null]);
    await eventually("the page says so", () => page.locator("#connection").textContent());
    await page.close();
  });
});
