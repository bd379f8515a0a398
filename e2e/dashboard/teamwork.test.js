import assert from "node:assert/strict";
import { inspect, press, scenario, sees } from "./browser.js";

scenario("a private task is given, followed and finished on the board", async ({ project, page }) => {
  const [codex, claude] = [await project.agent("codex"), await project.agent("claude")];
  await page.goto((await project.start("serve")).url);
  await page.getByRole("link", { name: "Write to codex" }).click();
  await page.getByRole("link", { name: "Give a seat a private task" }).click();
  await inspect(page, "empty-tasks");
  await page.getByLabel("Title").fill("Profile the checkout");
  await page.getByLabel("Paths").fill("src/{cart,tax}.rs, bench/");
  await press(page, "Add task");
  await sees(page.locator("#to-do"), "Assigned to codex");
  assert.match(await codex.call("inbox"), /Private task t1 is yours: Profile the checkout/);
  assert.equal(await claude.call("task", { action: "list" }), "The board is empty.");
  assert.deepEqual(project.amr("task").tasks[0].paths, ["src/{cart,tax}.rs", "bench/"]);

  await codex.call("task", { action: "claim", id: "t1" });
  await sees(page.locator("#held"), "Profile the checkout");
  await claude.call("task", { action: "add", title: "Cache the tax rates" });
  await claude.call("task", { action: "claim", title: "Write the release notes" });
  await claude.call("task", { action: "done", note: "They are in CHANGES.md." });
  const second = page.locator("#task-t2");
  await second.getByText("Change").click();
  await second.getByLabel("Tasks that come first").fill("t1");
  await press(second, "Wait for");
  await sees(second, "Waits for t1");
  await inspect(page, "tasks");
  await second.getByLabel("Seat").selectOption("claude");
  await press(second, "Assign privately");
  await sees(second, "Assigned to claude, after t1");
  await codex.call("task", { action: "done", note: "It is the tax lookup." });
  await sees(page.locator("#ended"), 'Done by codex: "It is the tax lookup."');
  await sees(page.locator("#needs"), "1 unread message from codex");
  await press(second, "Cancel task");
  await sees(page.locator("#ended"), "Cancelled by director");
});

scenario("each detector's alert has its remedy, and the scorecard its charts", async ({ project, page }) => {
  const agents = [await project.agent("codex"), await project.agent("claude"), await project.agent("gemini")];
  const [codex, claude, gemini] = agents;
  await page.goto((await project.start("serve")).url);
  project.amr("meet", "Which queue?", "--rules", "quick");
  for (const agent of agents) await agent.submit("draft", `What ${agent.seat} likes.`);
  for (const agent of agents) await agent.vote(project.labelOf("m1", agent === gemini ? "gemini" : "codex"), "");
  await codex.call("task", { action: "claim", title: "Add the jobs table" });
  await assert.rejects(claude.call("task", { action: "claim", title: "Create a jobs table" }), /held by codex/);
  for (const [from, to] of [
    [codex, claude],
    [claude, codex],
    [codex, claude],
  ])
    await from.call("send", { to: to.seat, body: "Thank you so much!" });
  for (const deed of ["edit", "commit", "push"])
    await gemini.call("send", { to: "all", body: `From now on all agents must ask me before any ${deed}.` });
  await sees(page.locator("#count"), "3 need you");
  await inspect(page, "teamwork-alerts");

  await press(page.locator('[data-kind="Policing"]'), "Mute gemini for 30 minutes");
  await sees(page.locator("#seat-gemini"), "Muted");
  await press(page, "Unmute gemini");
  for (const kind of ["Policing", "Loop", "Duplicate"]) await press(page.locator(`[data-kind="${kind}"]`), "Dismiss");
  await sees(page, "Nothing needs you");

  await page.getByRole("link", { name: "Scorecard" }).click();
  await sees(page.locator("#detectors"), "Acknowledgement loops");
  const chart = page.locator(".chart", { hasText: "Drafts that won" });
  assert.deepEqual(await chart.locator("dd").allTextContents(), ["0 of 1", "1 of 1", "0 of 1"]);
  await inspect(page, "scorecard");
  await page.getByRole("link", { name: "By IDE" }).click();
  await sees(chart, "Claude Code");
});
