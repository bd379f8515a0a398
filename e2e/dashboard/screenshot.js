// Takes the README's picture: `amr demo` at its approval.

import { Project } from "../harness/project.js";
import { launch, sees } from "./browser.js";

const project = new Project();
const browser = await launch(project);
try {
  const page = await browser.newPage({ viewport: { width: 1180, height: 1060 }, deviceScaleFactor: 1.5 });
  await page.goto((await project.start("demo", "--no-open")).url);
  await page.getByRole("button", { name: "Approve", disabled: false }).waitFor({ timeout: 120_000 });
  await sees(page, "Waiting for your approval.");
  await page.screenshot({ path: process.argv[2] });
} finally {
  await browser.close();
  await project.remove();
}
