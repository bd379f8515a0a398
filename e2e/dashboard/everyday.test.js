import assert from "node:assert/strict";
import { join } from "node:path";
import { eventually } from "../harness/tools.js";
import { inBothBrowsers, inspect, press, sees } from "./browser.js";

const DIFF = "Look at this.\ndiff --git a/__init__.py b/__init__.py\n@@ -1 +1 @@\n- import os\n+ import sys\n";

const open = (page, name) => page.getByRole("link", { name, exact: true }).click();

/** Lets the next form's request reach the server, and then holds its answer until `window.release(isLost)`. */
const holdNextAnswer = (page) =>
  page.evaluate(() => {
    const { fetch } = window;
    window.release = undefined;
    window.fetch = async (url, request) => {
      const response = await fetch(url, request);
      if (request.method !== "POST") return response;
      window.fetch = fetch;
      const isLost = await new Promise((release) => Object.assign(window, { release }));
      if (isLost) throw new TypeError("lost");
      return response;
    };
  });

async function release(page, isLost) {
  await page.waitForFunction(() => window.release);
  await page.evaluate((isLost) => window.release(isLost), isLost);
}

inBothBrowsers("mail is threads, stays private, and is neither lost nor sent twice", async ({ project, page }) => {
  const [codex, claude] = [await project.agent("codex"), await project.agent("claude")];
  await page.goto((await project.start("serve")).url);
  await open(page, "Mail");
  const box = page.getByLabel("Message", { exact: true });
  await box.pressSequentially("@codex? Why so slow");
  await holdNextAnswer(page);
  await press(page, "Send to codex");
  await release(page, true);
  await sees(page, "it will not be done twice");
  await holdNextAnswer(page);
  await press(page, "Send to codex");
  await box.press("Control+End");
  await box.pressSequentially(" And since when");
  await release(page, false);
  await sees(page, "Sent to codex.");
  assert.equal(await box.inputValue(), "And since when");
  const inbox = await codex.call("inbox");
  assert.equal(inbox.match(/Why so slow/g).length, 1);

  const other = await page.context().newPage();
  await other.goto(page.url());
  await other.getByRole("button", { name: "Send to codex" }).waitFor();
  assert.equal(await other.getByLabel("Message", { exact: true }).inputValue(), "And since when");
  await other.close();

  const answer = `It is the tax lookup.\n\n${"The trace goes on. ".repeat(400)}`;
  await codex.call("send", { to: "director", body: answer, reply_to: /msg\d+/.exec(inbox)[0] });
  await page.locator("#messages .exchange .message + .message").waitFor();
  await inspect(page, "mail-threads");
  await open(page.locator("#messages"), "Reply");
  await sees(page.locator("h1"), "Thread");
  for (const text of ["Cache it.", "> @all for an hour"]) {
    await box.fill(text);
    await press(page, "Send to codex");
    await sees(page.locator("#messages"), text.replace("> ", ""));
    await page.locator("form:not([aria-busy]) #send").waitFor();
  }
  await inspect(page, "thread");
  assert.doesNotMatch(await claude.call("inbox"), /slow|Cache|hour/);

  // What was typed for a question stays in sight when that is answered elsewhere.
  await claude.call("ask", { question: "Which region?" });
  await open(page, "Room");
  await page.getByLabel("Your answer").fill("Europe, unless");
  project.amr("answer", project.amr("status").questions[0].id, "Asia.");
  assert.equal(await page.getByLabel("Unsent text").inputValue(), "Europe, unless");
  await inspect(page, "unsent");
});

inBothBrowsers("Convene keeps its draft, and the meeting's counts and texts are true", async ({ project, page }) => {
  const agents = [await project.agent("codex"), await project.agent("claude"), await project.agent("gemini")];
  project.write("notes.txt", "Orders double each year.");
  await page.goto((await project.start("serve")).url);
  await open(page, "Convene");
  await page.getByLabel("Topic").fill("Deployment of payments");
  await page.getByLabel("Context").fill(DIFF);
  await page.getByLabel("Attach text files").setInputFiles(join(project.folder, "notes.txt"));
  await page.locator('[name="rules"][value="quick"]').check();
  await sees(page.locator("#preview"), "quick");
  await open(page, "History");
  await sees(page, "No meeting has been held yet.");
  await page.locator("#convene").click();
  await sees(page.locator("#preview"), "quick");
  await page.waitForFunction(() => document.querySelector('[type="file"]').files[0]?.name === "notes.txt");
  await press(page, "Convene");
  await page.waitForURL(/meetings\/m1/);
  await page.locator("#page").waitFor();
  const shown = await page.locator("#page").textContent();
  for (const text of ["a/__init__.py", "- import os", "+ import sys", "Orders double"])
    assert(shown.includes(text), text);
  assert.match(project.amr("minutes", "m1").markdown, /Orders double each year/);

  for (const agent of agents.slice(0, 2)) await agent.submit("draft", `Canary, says ${agent.seat}.`);
  project.amr("meeting", "cancel", "m1", "--yes");
  await page.locator(".stepper .stopped").waitFor();
  await sees(page.locator(".stepper"), "2 of 3 in");
  await page.goto(`${page.url()}?as_of=${project.amr("status").seq - 2}`);
  await sees(page, "As it stood on");
  await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
  const { y } = await page.locator("#looking-back").boundingBox();
  assert(y > 0 && y < page.viewportSize().height, "the past is not marked");
  await inspect(page, "looking-back");

  await page.locator("#convene").click();
  assert.equal(await page.getByLabel("Topic").inputValue(), "");
});

inBothBrowsers(
  "a task is corrected, finished by an agent, reopened and redacted",
  async ({ project, page, expecting }) => {
    await page.goto((await project.start("serve")).url);
    await open(page, "Tasks");
    await page.getByLabel("Title").fill("[todo]: Fix __init__.py");
    await page.getByLabel("Details").fill("The token is zq81wkhunter77x.");
    await page.getByLabel("Paths").fill("**/*.rs");
    await press(page, "Add task");
    await sees(page.locator("#task-t1"), "**/*.rs");
    await open(page, "Room");
    await page.locator("#page .steps").waitFor();

    const vscode = await project.agent("vscode", "Visual Studio Code");
    await open(page, "Tasks");
    await open(page, "[todo]: Fix __init__.py");
    await sees(page, "What has happened");
    await page.getByLabel("Title").fill("Fix the imports");
    await press(page, "Assign privately");
    await sees(page.locator("header.task"), "Private");
    assert.match(await vscode.call("inbox"), /The token is/);
    assert.equal(await page.getByLabel("Every seat may see it").isChecked(), false);
    await page.getByLabel("Paths").fill("src/{a,b}.py\ndocs/");
    await page.getByLabel("Every seat may see it").check();
    await press(page, "Save");
    await sees(page.locator("h1"), "Fix the imports");
    const [{ paths, private: isPrivate }] = project.amr("task").tasks;
    assert.deepEqual([paths, isPrivate], [["src/{a,b}.py", "docs/"], false]);
    await inspect(page, "task");

    await vscode.call("task", { action: "claim", id: "t1" });
    await vscode.call("task", { action: "done", note: "They are sorted." });
    await sees(page.locator("#result"), "They are sorted.");
    await press(page, "Reopen");
    await eventually("it is open", () => project.amr("task").tasks.length === 1);

    await open(page.locator("#happened"), "Redact t1");
    await sees(page, "cannot recall");
    await inspect(page, "redact");
    await press(page, "Redact for good");
    await sees(page, "Its text has been removed.");
    assert.doesNotMatch((await project.attempt("export")).text, /zq81/);

    await vscode.call("task", { action: "add", title: "Add the jobs table" });
    await open(page, "Tasks");
    await page.getByLabel("Title").fill("Create a jobs table");
    await expecting(/4\d\d/, async () => {
      await press(page, "Add task");
      await sees(page.locator(".composer .refusal"), "Use the box “Add anyway”.");
    });
  },
);

inBothBrowsers("a search puts the decision first, with filters and further pages", async ({ project, page }) => {
  const codex = await project.agent("codex");
  project.amr("meet", "Deployment of payments", "--rules", "quick");
  await codex.submit("draft", "Canary first. Развёртывание по регионам.");
  await codex.vote("approve", "");
  for (let number = 0; number < 30; number++) project.amr("note", `deploy number ${number}`);
  await page.goto((await project.start("serve")).url);
  await open(page.locator("#top"), "History");
  for (const words of ["pay развёрт", "deploy"]) {
    await page.getByRole("searchbox").fill(words);
    await press(page, "Search");
    await page.waitForURL((url) => url.searchParams.get("q") === words);
    await sees(page.locator("#hits li").first(), "Canary first.");
  }
  await inspect(page, "search-pages");
  await press(page, "More results");
  await sees(page, "Results 26 to");
  await page.getByLabel("Kind").selectOption("decision");
  await press(page, "Search");
  await sees(page, "1 result");
});
