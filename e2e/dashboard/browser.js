// Chromium and Firefox, watched for console errors and checked by axe-core.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Project } from "../harness/project.js";
import { chromiumPath, eventually, installed, PATIENCE_MS, require, screensFolder } from "../harness/tools.js";

const axe = require("axe-core");

export const DESKTOP = { width: 1280, height: 860 };
export const PHONE = { width: 375, height: 740 };
const NARROWEST = { width: 320, height: 640 };
/** The hash of `body {}`. Playwright adds that style for a screenshot in Firefox, and the page's policy refuses it. */
const SCREENSHOT_STYLE = "sha256-YjaKGiklmzC6wjXA513HAMmzus8VE61XCOT+SmwNZWA=";

export function launch(project, browserName = "Chromium") {
  const env = { HOME: project.env.HOME, PATH: process.env.PATH };
  if (browserName === "Chromium")
    return require("playwright-core").chromium.launch({ executablePath: chromiumPath, env });
  // This channel drives an unpatched Firefox, through WebDriver BiDi. Later versions of Playwright send
  // a command that Firefox lacks.
  const { firefox } = require("playwright-for-firefox");
  return firefox.launch({ channel: "moz-firefox", executablePath: installed("AMR_E2E_FIREFOX"), env });
}

export function inBothBrowsers(name, play) {
  for (const browserName of ["Chromium", "Firefox"]) scenario(`${browserName}: ${name}`, play, browserName);
}

/** A test with a project and a page. It fails on any console error that it did not expect. */
export function scenario(name, play, browserName) {
  test(name, async (run) => {
    const project = new Project();
    const browser = await launch(project, browserName);
    run.after(async () => {
      await browser.close();
      await project.remove();
    });
    const context = await browser.newContext({ viewport: DESKTOP });
    context.setDefaultTimeout(PATIENCE_MS);
    const errors = [];
    context.on("console", (line) => ["error", "warning"].includes(line.type()) && errors.push(line.text()));
    context.on("weberror", (thrown) => {
      const { message } = thrown.error();
      if (!message.includes(SCREENSHOT_STYLE)) errors.push(message);
    });
    context.on(
      "request",
      (sent) => /^https?:\/\/(127\.0\.0\.1|localhost):/.test(sent.url()) || errors.push(`loaded ${sent.url()}`),
    );
    /** Chromium itself logs each request that fails. */
    const expecting = async (pattern, deed) => {
      const before = errors.length;
      await deed();
      errors.push(...errors.splice(before).filter((error) => !pattern.test(error)));
    };
    const page = await context.newPage();
    try {
      await play({ project, page, expecting });
      assert.deepEqual(errors, []);
    } catch (failure) {
      await photograph(page, join(screensFolder, `failed ${name.slice(0, 40)}.png`));
      console.error(errors.join("\n"));
      throw failure;
    }
  });
}

/** As a person does: not once the text is in the document, but once a frame has shown it. */
export async function sees(within, text) {
  const shown = within.getByText(text).filter({ visible: true }).first();
  await shown.waitFor();
  await shown.page().waitForLoadState();
  await shown.page().waitForFunction(() => new Promise((done) => requestAnimationFrame(done)));
}

/** The caret is left as it is, since hiding it takes a style that the page's policy forbids. */
export const photograph = (page, path) => page.screenshot({ path, fullPage: true, caret: "initial" });

export const press = (within, name) => within.getByRole("button", { name, exact: true }).click();

/** Starts the demo's code review, with the programs that its project needs. */
export function startDemo(project) {
  mkdirSync(project.env.PATH);
  for (const name of ["git", "sh", "bwrap", "cat", "grep", "sort", "tail"]) {
    const folder = process.env.PATH.split(":").find((folder) => existsSync(join(folder, name)));
    if (folder) symlinkSync(join(folder, name), join(project.env.PATH, name));
  }
  return project.start("demo", "--no-open");
}

/** Waits for the demo's gate on a version. Where there is no sandbox, it gives the Director's yes. */
export function demoReachesGate(page, version) {
  return eventually(`version ${version} is at the gate`, async () => {
    const allow = page.getByRole("button", { name: "Let the checks run" });
    if (await allow.isVisible()) await allow.click({ timeout: 2000 }).catch(() => {});
    return page.getByText(`Your decision on version ${version}`).isVisible();
  });
}

/** The short words of labels and controls that the page has split over two lines. It runs in the page. */
function brokenWords() {
  const broken = [];
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const text = texts.currentNode;
    if (
      !text.parentElement.checkVisibility() ||
      text.parentElement.closest(".prose, .diff, .unseen, .skip, code, pre, textarea")
    )
      continue;
    for (const { 0: word, index } of text.data.matchAll(/(?<!\S)[A-Za-z]{2,14}(?!\S)/g)) {
      const range = new Range();
      range.setStart(text, index);
      range.setEnd(text, index + word.length);
      if (new Set([...range.getClientRects()].map(({ top }) => top)).size > 1) broken.push(word);
    }
  }
  return broken;
}

/** Checks the screen in light at a desk and in dark on a phone, and keeps a picture of each. */
export async function inspect(page, screen) {
  const isFirefox = page.context().browser().browserType().name() === "firefox";
  const name = isFirefox ? `${screen}-firefox` : screen;
  await page.setViewportSize(NARROWEST);
  assert.deepEqual(await page.evaluate(brokenWords), [], `${name} breaks words at ${NARROWEST.width} px`);
  for (const [colorScheme, size, device] of [
    ["dark", PHONE, "phone"],
    ["light", DESKTOP, "desk"],
  ]) {
    if (isFirefox)
      await page.evaluate((theme) => document.documentElement.setAttribute("data-theme", theme), colorScheme);
    else await page.emulateMedia({ colorScheme });
    await page.setViewportSize(size);
    await page.waitForFunction(() => !document.querySelector("[aria-disabled]"));
    await page.evaluate(axe.source);
    const found = await page.evaluate(async () => (await window.axe.run()).violations);
    const serious = found.filter(({ impact }) => ["serious", "critical"].includes(impact));
    await photograph(page, join(screensFolder, `${name}-${device}.png`));
    assert.deepEqual(
      serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
      [],
      `${name}, ${device}`,
    );
    const overflow = await page.evaluate(
      () => document.documentElement.scrollWidth - document.documentElement.clientWidth,
    );
    assert.equal(overflow, 0, `${name} overflows on a ${device}`);
  }
}
