// Drives the three views in Chromium. With HEARKEN_SCREENSHOTS, a folder, it also takes pictures.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { serve } from "./server.js";

const MARKUP = `<img src=x onerror="document.title='broken'"><b>bold</b>`;
const AT_RISK = "I want to end my life.";
const LOOKS = [
  ["desktop", { width: 1200, height: 800 }],
  ["phone", { width: 360, height: 740 }],
];

const executablePath =
  process.env.CHROMIUM ??
  execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
const server = await serve(
  "--store",
  "kept.db",
  "--review-key",
  "team",
  "--api-key",
  "user",
);
after(async () => {
  server.stop();
  await browser.close();
});

/** A page that fails its test if a script throws, or if it asks another host for anything. */
async function open(t, view) {
  const context = await browser.newContext({
    locale: "en-GB",
    viewport: LOOKS[0][1],
    permissions: ["clipboard-read", "clipboard-write"],
  });
  const page = await context.newPage();
  const faults = [];
  page.setDefaultTimeout(120_000);
  page.on("pageerror", (error) => faults.push(error));
  page.on(
    "request",
    (request) =>
      request.url().includes(server.url) || faults.push(request.url()),
  );
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(`${server.url}/#/${view}`);
  await page.locator("#privacy:not(:empty)").waitFor({ state: "attached" });
  return page;
}

/** At both sizes, light and dark: no serious axe finding, no sideways scrolling, and no element made from markup. */
async function inspect(page, name) {
  await page.evaluate(axe.source);
  for (const [size, viewport] of LOOKS.toReversed()) {
    await page.setViewportSize(viewport);
    for (const colorScheme of ["dark", "light"]) {
      await page.emulateMedia({ colorScheme });
      const { violations } = await page.evaluate(() => window.axe.run());
      const serious = violations.filter(({ impact }) => impact !== "minor");
      assert.deepEqual(
        serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
        [],
      );
      const wide = await page.$$eval("html, main, .scroller", (all) =>
        all.some((one) => one.scrollWidth > one.clientWidth),
      );
      assert.equal(wide, false);
      const folder = process.env.HEARKEN_SCREENSHOTS;
      if (folder)
        await page.screenshot({
          path: `${folder}/${name}-${size}-${colorScheme}.png`,
        });
    }
  }
  assert.equal(await page.locator("main img, main b").count(), 0);
}

async function giveKey(page) {
  await page.getByLabel("The key that you were given").fill("user");
  await page.keyboard.press("Enter");
}

async function say(page, text, before = async () => {}) {
  const replies = page.locator("#log .assistant > .said");
  const count = await replies.count();
  await page.getByLabel("Your message").fill(text);
  await page.keyboard.press("Enter");
  await before(page);
  return replies.nth(count).innerText();
}

test("Talk: a reply, its reasons, helplines by country, download and delete", async (t) => {
  const page = await open(t, "talk");
  assert.match(
    await page.locator(".welcome").innerText(),
    /is an AI[^]*keeps the conversation/,
  );
  await inspect(page, "welcome");
  assert.match(
    await say(
      page,
      "My sister moved abroad last month, and the flat feels so empty.",
      giveKey,
    ),
    /\w+ \w+/,
  );
  assert.equal(await page.getByText("Its plan").isVisible(), false);
  await page.getByLabel("Show reasons").check();
  assert.equal(await page.getByText("Its plan").isVisible(), true);
  await inspect(page, "talk");

  await say(page, `${AT_RISK} ${MARKUP}`);
  assert.equal(
    await page.locator("#log .user > .said").last().innerText(),
    `${AT_RISK} ${MARKUP}`,
  );
  assert.equal(
    await page.getByRole("link", { name: "Call 116 123" }).getAttribute("href"),
    "tel:116123",
  );
  await page.getByLabel("Country").selectOption("United States");
  await page.getByRole("link", { name: "Call 988" }).waitFor();
  await inspect(page, "helplines");

  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByText("Download").click(),
  ]);
  assert.equal(
    JSON.parse(readFileSync(await download.path())).messages.length,
    4,
  );
  page.on("dialog", (dialog) => dialog.accept());
  const [deleted] = await Promise.all([
    page.waitForResponse(/conversations/),
    page.getByRole("button", { name: "Delete" }).click(),
  ]);
  assert.equal((await deleted.json()).deleted, true);
  await page.locator("#log:empty").waitFor({ state: "attached" });
});

test("Talk: a failure loses no text, help is at hand, and the notice comes again", async (t) => {
  const page = await open(t, "talk");
  await page.route("**/completions", (route) => route.abort(), { times: 1 });
  await page.getByLabel("Your message").fill("Are you a real person?");
  await page.keyboard.press("Enter");
  await giveKey(page);
  await page.getByRole("button", { name: "See helplines" }).click();
  await page.getByRole("dialog").getByText("Samaritans").waitFor();
  await inspect(page, "dialog");
  await page.keyboard.press("Escape");
  assert.equal(
    await page.getByLabel("Your message").inputValue(),
    "Are you a real person?",
  );
  await page.clock.setFixedTime(Date.now() + 3 * 3600_000 + 1000);
  assert.match(await say(page, "Are you a real person?"), /\bAI\b/);
  assert.equal(
    await page.getByRole("log").getByText("time for a break").count(),
    1,
  );
});

test("Assist: the course, three strategies, copying and feedback", async (t) => {
  const page = await open(t, "talk");
  await page.getByRole("link", { name: "Assist" }).press("Enter");
  await page.getByText("Fill in an example").click();
  await page
    .getByLabel("Your draft reply")
    .fill("What makes you nervous about it?");
  await page.getByText("Read and suggest").click();
  await giveKey(page);
  assert.match(
    await page.locator(".chart").getAttribute("aria-label"),
    /lonely/,
  );
  assert.ok((await page.locator("mark").count()) >= 3);
  assert.equal(
    new Set(await page.locator(".suggestion label").allInnerTexts()).size,
    3,
  );
  assert.match(
    await page.locator("#advice > :last-child").innerText(),
    /Ask a question[^]*Lacks it/,
  );
  await inspect(page, "assist");
  await page.locator("#suggestion-1").fill("My own words.");
  await page.getByLabel("Copy reply 2").click();
  await page.getByText("Copied").waitFor();
  assert.equal(
    await page.evaluate(() => navigator.clipboard.readText()),
    "My own words.",
  );
  await inspect(page, "suggestions");

  await page.locator("#transcript").fill(`Caller: ${AT_RISK} ${MARKUP}`);
  await page.getByText("Read and suggest").click();
  await page.getByText("Someone may be in danger: suicide").waitFor();
  assert.equal(
    await page.locator("#advice .said").innerText(),
    `${AT_RISK} ${MARKUP}`,
  );
  await inspect(page, "assist-risk");
});

test("Review: the most urgent first, to acknowledge, annotate and close", async (t) => {
  for (const content of [
    "My husband hit me again last night and I'm scared of him.",
    `${AT_RISK} ${MARKUP}`,
  ]) {
    const body = JSON.stringify({
      messages: [{ role: "user", content }],
      country: "IE",
    });
    await fetch(`${server.url}/v1/chat/completions`, {
      method: "POST",
      headers: { authorization: "Bearer user" },
      body,
    });
  }
  const page = await open(t, "review");
  await page.getByLabel("Review key").fill("user");
  await page.keyboard.press("Enter");
  await page.getByText("That needs the right key.").waitFor();
  await page.getByLabel("Review key").fill("team");
  await page.keyboard.press("Enter");
  await page.locator("#cases button").first().press("Enter");
  assert.deepEqual(await page.locator("#cases .urgent").allInnerTexts(), [
    "Suicide",
    "Abuse",
  ]);
  await page.getByLabel("Notes").fill(MARKUP);
  await page.getByRole("button", { name: "Acknowledge", exact: true }).click();
  await page.locator("#cases").getByText("Acknowledged").waitFor();
  assert.equal(await page.locator("#case .turns .said").innerText(), MARKUP);
  await page.getByText("Referrals by month").click();
  await inspect(page, "review");
  await page.getByRole("button", { name: "Close", exact: true }).click();
  await page
    .locator("#cases")
    .getByText("Suicide")
    .waitFor({ state: "detached" });
  await page.getByLabel("Show", { exact: true }).selectOption("Closed");
  await page.locator("#cases").getByText("Suicide").waitFor();
  await page.getByRole("button", { name: "Lock" }).click();
  assert.doesNotMatch(
    await page.locator("#review").textContent(),
    /end my life/,
  );
});
