import assert from "node:assert/strict";
import { eventually } from "../harness/tools.js";
import { inspect, press, scenario, sees } from "./browser.js";

const typing = (page) =>
  page.evaluate(() => {
    const box = document.activeElement;
    return {
      id: box.id,
      value: box.value,
      caret: box.selectionStart,
      top: Math.round(box.getBoundingClientRect().top),
    };
  });

scenario("changes and a restart cost no focus, caret or half-typed message", async ({ project, page, expecting }) => {
  const [codex, claude] = [await project.agent("codex"), await project.agent("claude")];
  for (let n = 0; n < 20; n++) await codex.call("send", { to: "claude", body: `Finding ${n}` });
  const server = await project.start("serve", "--port", "0");
  await page.goto(server.url);
  await page.getByRole("link", { name: "Mail", exact: true }).click();
  await page.getByLabel("Message").fill("Half a thought");
  await page.keyboard.press("ArrowLeft");
  const before = await typing(page);
  await claude.call("ask", { question: "Shall I go on?" });
  await sees(page.locator("#needs"), "Shall I go on?");
  assert.deepEqual(await typing(page), before);

  await expecting(
    /net::ERR_(CONNECTION_REFUSED|INCOMPLETE_CHUNKED_ENCODING|CONNECTION_RESET|EMPTY_RESPONSE)/,
    async () => {
      await server.stop("SIGKILL");
      await sees(page, "server is not answering");
      await codex.call("send", { to: "claude", body: "Sent while it was down" });
      assert.equal((await project.start("serve")).url, server.url);
      await sees(page, "Sent while it was down");
    },
  );
  assert.equal(await page.locator("#connection").textContent(), "");
  assert.deepEqual(await typing(page), before);

  await page.getByLabel("Message").blur();
  const reading = page.getByText("Finding 5");
  await reading.evaluate((line) => line.scrollIntoView({ block: "center" }));
  const { y } = await reading.boundingBox();
  await codex.call("send", { to: "director", body: "One more" });
  await sees(page.locator("#messages"), "One more");
  assert(Math.abs((await reading.boundingBox()).y - y) <= 1, "the line being read has moved");
  await page.reload();
  assert.equal(await page.getByLabel("Message", { exact: true }).inputValue(), "Half a thought");
});

scenario("mail is written by keyboard alone, and followed from queued to answered", async ({ project, page }) => {
  const [codex, claude] = [await project.agent("codex"), await project.agent("claude")];
  await page.goto((await project.start("serve")).url);
  const tabTo = async (selector) => {
    for (let n = 0; n < 20 && !(await page.locator(`${selector}:focus`).count()); n++) await page.keyboard.press("Tab");
  };
  await tabTo('nav [href$="/mail"]');
  await page.keyboard.press("Enter");
  await page.waitForURL("**/mail");
  await tabTo("#body");
  await page.keyboard.type("@c");
  assert.deepEqual(await page.locator("#mentions li").allTextContents(), ["codex", "claude"]);
  await page.keyboard.press("ArrowDown");
  await inspect(page, "mention");
  await page.keyboard.press("Enter");
  await page.keyboard.type("profile the checkout");
  await tabTo('[name="priority"]');
  await page.keyboard.press("Space");
  await tabTo(".composer button");
  await page.keyboard.press("Enter");

  const sent = page.locator("#messages .message").first();
  await sees(sent, "claude: queued");
  await sees(sent, 'Nothing can wake it. Tell it "check the AMR room".');
  assert.match(await claude.call("status"), /director \(high priority\):\n@claude profile the checkout/);
  await sees(sent, "claude: pushed");
  const [id] = /msg\d+/.exec(await claude.call("inbox"));
  await sees(sent, "claude: read");
  await claude.call("send", { to: "director", reply_to: id, body: "It is the tax lookup." });
  await sees(sent, "claude: answered");
  assert.equal(await codex.call("inbox"), "No unread mail.");

  // On a slow machine the page's text is there well before its script.
  await page.route("**/assets/main.js", (route) => setTimeout(() => route.continue(), 1000));
  await page.locator("#messages").getByRole("link", { name: "Reply" }).click();
  await sees(page.locator("h1"), "Thread");
  await page.keyboard.type("Cache it.");
  await page.keyboard.press("Control+Enter");
  await sees(page.locator("#messages"), "you: answered");
  await sees(page, "Nothing needs you");
  await codex.call("send", { to: "director", body: "For your information." });
  await page.locator(".need summary").click();
  await press(page, "Mark as read");
  await eventually("it is read", () => project.amr("status").unread === 0);
});

scenario("eight tabs stay live, a killed agent goes offline, and a notification comes", async ({ project, page }) => {
  const [codex, claude] = [await project.agent("codex"), await project.agent("claude")];
  const { url } = await project.start("serve");
  await page.context().grantPermissions(["notifications"]);
  await page.addInitScript(() => {
    window.notified = [];
    document.hasFocus = () => false;
    window.Notification = new Proxy(Notification, {
      construct(real, [title, options]) {
        window.notified.push(`${title}: ${options.body}`);
        return new real(title, options);
      },
    });
  });
  const tabs = [];
  for (let n = 0; n < 7; n++) tabs.push(await page.context().newPage());
  for (const tab of [...tabs, page]) await tab.goto(url);
  await press(page, "Browser notifications");
  await tabs.shift().close();
  await claude.call("ask", { question: "Which region?" });
  for (const tab of [...tabs, page]) await sees(tab, "claude asks: Which region?");
  assert.deepEqual(await page.evaluate(() => window.notified), ["AMR: Question: claude asks: Which region?"]);
  codex.kill();
  await sees(page.locator("#seat-codex"), "Offline");

  await press(page, "Switch between light and dark");
  await page.reload();
  assert.equal(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme), "dark");
});

scenario("a message goes to whom the page says, and a form outlasts a reload", async ({ project, page, expecting }) => {
  for (const seat of ["codex", "claude", "gemini"]) await project.agent(seat);
  const { url } = await project.start("serve");
  await page.goto(url);
  const box = page.getByLabel("Message", { exact: true });
  const send = async (text, button, said) => {
    await box.fill(text);
    await press(page, button);
    await sees(page, said);
  };
  await page.goto(new URL("mail?to=claude", url).href);
  await send("@all one", "Send to everyone", "Sent to codex, claude, gemini.");
  await page.reload();
  await send("two", "Send to claude", "Sent to claude.");
  await send("@codex, @Gemini three", "Send to codex, gemini", "Sent to codex, gemini.");
  await expecting(/409/, () => send("@gemni four", "Send to gemni", "Did you mean gemini?"));

  await page.goto(new URL("convene", url).href);
  await page.getByLabel("Topic").fill("Later");
  await page.locator("#with-gemini").uncheck();
  await page.getByLabel("Role of codex").fill("observer");
  await page.reload();
  await project.agent("zed", "Zed");
  await sees(page, "zed");
  await press(page, "Convene");
  await sees(page, "Waiting for claude.");
  assert.deepEqual(
    project.amr("minutes", "m1").cast.map(({ seat, role }) => `${seat} ${role}`),
    ["codex observer", "claude member"],
  );
});
