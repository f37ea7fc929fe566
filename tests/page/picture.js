// Usage: node picture.js CHROMIUM PAGE.html PICTURE.png

import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { settle } from "./every-page.js";

const [executablePath, source, path] = process.argv.slice(2);
const LEFT_OUT = [
  "body > header > :not(.row)", ".finding ~ .finding", "#time", "#checks", ".slowest", "#map .pairs", "#map ~ *",
];

const browser = await chromium.launch({ executablePath });
try {
  const page = await browser.newPage({ viewport: { width: 1080, height: 400 } });
  await page.goto(pathToFileURL(source).href);
  await page.addStyleTag({ content: `${LEFT_OUT} { display: none } body { padding-block: 20px }` });
  await settle(page);
  await page.screenshot({ path, fullPage: true });
} finally {
  await browser.close();
}
