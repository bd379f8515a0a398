import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { get } from "node:https";
import { join } from "node:path";
import { test } from "node:test";
import { Project } from "../harness/project.js";
import { inBothBrowsers, inspect, PHONE, photograph, press, sees } from "./browser.js";

/** The suite has a network of its own, so nothing else has this port. */
const PHONE_URL = "http://localhost:7419";

inBothBrowsers("two projects share one page, and each answer goes to its own", async ({ project, page, expecting }) => {
  const blog = project.beside("blog");
  const [codex, cursor] = [await project.agent("codex"), await blog.agent("cursor", "cursor-vscode")];
  await codex.call("ask", { question: "Which currency?" });
  await cursor.call("ask", { question: "Which font?", options: ["Inter", "Georgia"] });
  const first = await project.start("serve");
  const second = await blog.start("serve");
  assert.equal(new URL(second.url).origin, new URL(first.url).origin);
  await page.goto(first.url);
  await sees(page.locator("#count"), "2 need you");

  const card = page.locator(".need", { hasText: "Which font?" });
  await card.locator("summary").click();
  await card.getByLabel("Your answer").fill("But only for headings.");
  await page.locator("#projects > summary").click();
  await inspect(page, "two-projects");
  await page.keyboard.press("Escape");
  await press(card, "Georgia");
  await sees(page.locator("#count"), "1 needs you");
  assert.match(await cursor.call("inbox"), /Georgia[\s>]+But only for headings\./);
  assert.equal(project.amr("status").questions.length, 1);

  await page.getByRole("link", { name: "Tasks", exact: true }).click();
  await sees(page, "To do");
  await page.locator("#projects > summary").click();
  await page.locator("#projects").getByRole("link", { name: "blog" }).click();
  await sees(page.locator("#projects > summary"), "blog");
  await expecting(/ERR_|NS_/, async () => {
    await first.stop("SIGKILL");
    await cursor.call("task", { action: "claim", title: "Pick the fonts" });
    await sees(page.locator("#held"), "Pick the fonts");
  });
  await sees(page.locator("#needs"), "Which currency?");
});

inBothBrowsers("a phone pairs by its code, lands a change, and is revoked", async ({ project, page, expecting }) => {
  project.useGit();
  project.write("tax.py", "def rate(region):\n    return fetch(region)\n");
  project.git("add", "--all");
  project.git("commit", "--quiet", "--message", "Begin");
  const [, codex] = [await project.agent("claude"), await project.agent("codex")];
  const cached = `def rate(region):\n    return CACHE.get_or_insert(region, lambda: fetch(region), lifetime=timedelta(hours=1))\n`;
  project.write("tax.py", cached);
  project.amr("review", "--author", "claude", "--with", "codex");
  await codex.submit("review", "It is sound.");

  await page.goto((await project.start("serve")).url);
  await page.locator("#projects > summary").click();
  await page.getByRole("link", { name: "Devices" }).click();
  await sees(page, "Devices are off");
  await inspect(page, "devices-off");
  project.amr("device", "on", PHONE_URL);
  await page.getByLabel("The device's name").fill("phone");
  await press(page, "Show a code");
  await sees(page, "It works once.");
  await inspect(page, "devices-code");
  const picture = join(project.env.HOME, "code.png");
  await photograph(page, picture);
  const link = execFileSync("zbarimg", ["--quiet", "--raw", "--nodbus", picture], { encoding: "utf8" }).trim();

  const phone = await page.context().newPage();
  await phone.setViewportSize(PHONE);
  await phone.goto(link);
  await phone.locator("body.on-device").waitFor();
  await sees(page.locator("#paired"), "phone");
  await inspect(phone, "phone-room");
  await phone.setViewportSize(PHONE);
  await phone.locator('.need[data-kind="Approval"] a[href*="/meetings/m1"]').first().click();
  await sees(phone.locator(".changed-file"), "get_or_insert");
  await inspect(phone, "phone-review");
  await phone.setViewportSize(PHONE);
  const overflowing = await phone
    .locator(".diff")
    .evaluateAll((all) => all.filter((it) => it.scrollWidth > it.clientWidth).length);
  assert.equal(overflowing, 0, "a diff must be read without scrolling sideways");
  await press(phone.locator("#decision"), "Approve and land");
  await sees(phone.locator("#landing"), "Landed on main");
  assert.equal(project.git("show", "main:tax.py"), cached);

  await expecting(/40[01]|409|422/, async () => {
    await press(page, "Revoke phone");
    await sees(phone, "This device is not paired.");
    await phone.evaluate(() => localStorage.clear());
    await phone.goto(link);
    await sees(phone, "That code has been used");
  });
});

test("a device's port serves the Director's own certificate", async () => {
  const project = new Project();
  try {
    const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(project.env.HOME, name));
    const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost";
    execFileSync("openssl", [...request.split(" "), "-out", cert, "-keyout", key], { stdio: "ignore" });
    await project.start("serve");
    project.amr("device", "on", "https://localhost:7419", "--tls-cert", cert, "--tls-key", key);
    const options = { ca: readFileSync(cert), family: 4, agent: false };
    const response = await new Promise((done, fail) =>
      get("https://localhost:7419/api/v1/status", options, done).on("error", fail),
    );
    assert.equal(response.resume().statusCode, 401);
  } finally {
    await project.remove();
  }
});
