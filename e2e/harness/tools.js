// What `cargo xtask` installed, and proof that nothing here can reach a real service.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

export function installed(variable) {
  assert(process.env[variable], `${variable} is not set; run this with \`cargo xtask e2e\``);
  return process.env[variable];
}

assert(readFileSync("/proc/net/route", "utf8").trim().split("\n").length <= 1, "the network is not isolated");

export const amrPath = installed("AMR_E2E_AMR");
export const chromiumPath = installed("AMR_E2E_CHROMIUM");
export const screensFolder = installed("AMR_E2E_SCREENS");
export const require = createRequire(`${installed("AMR_E2E_BROWSER_PACKAGES")}/`);

export const PATIENCE_MS = 60_000;

/** Waits until `check` gives something true, and gives that. */
export async function eventually(what, check) {
  for (const start = Date.now(); Date.now() - start < PATIENCE_MS; ) {
    const found = await check();
    if (found) return found;
    await new Promise((done) => setTimeout(done, 40));
  }
  assert.fail(`gave up waiting until ${what}`);
}
