// The benchmark's `desk` part: how long a browser takes to show the first page, with 1 room and with 20.

import { setTimeout } from "node:timers/promises";
import { Project } from "../harness/project.js";
import { launch } from "./browser.js";

const TURNS = 7;
/** After this long without a page, the desk has forgotten what the rooms need. */
const IDLE_MS = 8000;

/** Each room has a server, and a question for the Director. */
async function deskWith(count) {
  const project = new Project();
  const links = [];
  for (let number = 0; number < count; number++) {
    const room = number === 0 ? project : project.beside(`project-${number}`);
    const agent = await room.agent("claude");
    await agent.call("ask", { question: "Which queue?" });
    await agent.leave();
    links.push((await room.start("serve", "--port", "0")).url);
  }
  return { project, count, link: links[0], times: [] };
}

/** The time from opening the link until every room's question is on the page. */
async function load(browser, { link, count }) {
  const page = await browser.newPage();
  await page.goto(link);
  const loaded = (count) => document.querySelectorAll('[data-kind="Question"]').length === count && performance.now();
  const time = await (await page.waitForFunction(loaded, count)).jsonValue();
  await page.close();
  return time;
}

const desks = [await deskWith(1), await deskWith(20)];
const browser = await launch(desks[0].project);
try {
  for (let turn = 0; turn < TURNS; turn++) {
    await setTimeout(IDLE_MS);
    for (const desk of desks) desk.times.push(await load(browser, desk));
  }
  const [one, twenty] = desks.map(({ times }) => times.sort((a, b) => a - b)[Math.floor(TURNS / 2)]);
  console.log("\n| Measure | One room | 20 rooms | Target |\n|---|---|---|---|");
  const verdict = twenty <= 2 * one ? "met" : "**missed**";
  console.log(`| The first page | ${one.toFixed(0)} ms | ${twenty.toFixed(0)} ms | within 2 times: ${verdict} |`);
} finally {
  await browser.close();
  for (const { project } of desks) await project.remove();
}
