// Usage: node check.js CHROMIUM [SCREENSHOT-FOLDER], where make-pages has run.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { checkLayout, checkTasks, settle } from "./every-page.js";
import { checks } from "./each-page.js";

const [executablePath, screenshots] = process.argv.slice(2);
const pages = readdirSync(".").filter((file) => file.endsWith(".html")).map((file) => file.slice(0, -".html".length));
assert.deepEqual(pages.sort(), Object.keys(checks).sort());

const browser = await chromium.launch({ executablePath });
try {
  const page = await browser.newPage();
  const [complaints, requests] = [[], []];
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.stack));
  page.on("request", (request) => requests.push(request.url()));
  for (const [name, check] of Object.entries(checks)) {
    process.stdout.write(`${name}: `);
    const url = pathToFileURL(`${name}.html`).href;
    await page.goto(url);
    assert.deepEqual(complaints, []);
    const { job } = JSON.parse(await page.textContent("#data"));
    for (const width of [400, 1120]) {
      await page.setViewportSize({ width, height: 800 });
      await settle(page);
      await checkLayout(page);
      for (const colorScheme of screenshots ? ["light", "dark"] : []) {
        await page.emulateMedia({ colorScheme });
        await page.screenshot({ path: `${screenshots}/${name}-${width}-${colorScheme}.png`, fullPage: true });
      }
    }
    await check(page, job);
    await checkTasks(page, job);
    assert.deepEqual(complaints, []);
    assert.deepEqual(requests.splice(0), [url]);
    console.log("ok");
  }
} finally {
  await browser.close();
}
