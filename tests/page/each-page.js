// What each page of make-pages must show.

import assert from "node:assert/strict";
import { settle } from "./every-page.js";

const MARKUP = "</script><img src=x onerror=alert(1)><!--";

const textOf = async (page, selector) => (await page.locator(selector).allInnerTexts()).join("\n");
const says = async (page, selector, pattern) => assert.match(await textOf(page, selector), pattern);
const has = async (page, selector, number) => assert.equal(await page.locator(selector).count(), number, selector);
const labels = (page, selector) => page.locator(`${selector} text`).allTextContents();

async function stepsAndResumes(page) {
  const [caption, slider] = [page.locator("#ring .caption"), page.locator("#ring input")];
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  await slider.press("Home");
  assert.match(await caption.innerText(), /Buffer 1 fills/);
  for (const [button, spill] of [["Next spill", 1], ["Next spill", 2], ["Next spill", 3], ["Previous spill", 2]]) {
    await press(button);
    assert.match(await caption.innerText(), new RegExp(`^Spill ${spill} of`));
  }
  // Both clicks are in one turn, so that no time passes between them.
  const before = Number(await slider.inputValue());
  await page.locator("#ring .play").evaluate((button) => [button.click(), button.click()]);
  const paused = Number(await slider.inputValue());
  assert.ok(paused >= before && before > 0, `${before} then ${paused}`);
  await press("Play");
  await page.waitForFunction((from) => document.querySelector("#ring input").valueAsNumber > from, paused);
}

async function explainsEveryColour(page, selector) {
  const unexplained = await page.locator(selector).evaluate((section) => {
    const tones = (query, attributes) => [...section.querySelectorAll(query)]
      .flatMap((element) => attributes.flatMap((name) => element.getAttribute(name)?.match(/var\(--[\w-]+\)/g) ?? []));
    const explained = [...tones(".legend i", ["style"]), "var(--card)"];
    return tones("svg *", ["fill", "stroke"]).filter((tone) => !explained.includes(tone));
  });
  assert.deepEqual(unexplained, []);
}

async function fromACluster(page, job) {
  assert.ok(job.on_cluster);
  await says(page, ".finding", /hot key[^]*"robot" has about 50%/);
  await says(page, "#time", /Mapper cat[^]*Reducer awk[^]*Engine[^]*Waiting[^]*the cluster's queue/);
  await has(page, "#timeline .bar:not(.badge)", job.maps.attempts + job.reduces.attempts);
  await has(page, "#partitions .bar", 3);
  await has(page, "#map [data-kind=MapOutput]", 1);
  await says(page, "#ring .caption", /^Spill \d/);
}

async function failedOnACluster(page, job) {
  await fromACluster(page, job);
  await says(page, ".failure", /the reducer `awk .* failed with exit status 1/);
  await says(page, ".finding", /reducer \d, which failed/);
  await has(page, "#partitions .failed", 1);
}

export const checks = {
  async skewed(page) {
    await says(page, ".finding", /hot key[^]*"\/" has about 4\d%/);
    await says(page, "#timeline", /began to copy .* before the last map ended/);
    await has(page, "#partitions .bar", 6);
    await page.click('#timeline [data-task="m_000002_0"]');
    await settle(page);
    assert.match(await page.inputValue("#map select"), /^m_000002_0/);
    assert.deepEqual((await labels(page, "#map .merges")).filter((text) => /^[A-Za-z]/.test(text)).slice(-2), ["Pass 1", "file.out"]);
    await explainsEveryColour(page, "#map");
    await stepsAndResumes(page);
    await page.locator("#partitions .bar").nth(4).press("Enter");
    assert.match(await page.inputValue("#reducer select"), /^r_000004_/);
  },
  async "secondary-sort"(page, job) {
    const { number } = job.partitions.largest.toSorted((a, b) => b.records - a.records)[0];
    await says(page, ".finding", new RegExp(`"robot" in about 50% of the records\\. Reducer ${number} took`));
    await says(page, "#keys", /fields that choose the reducer\s+robot\s+50%/);
  },
  async "one-reducer"(page) {
    await has(page, ".finding", 0);
    await says(page, "#checks", /Not judged: one reducer.*"robot", has about 50%/);
    await says(page, "#keys", /robot\s+50%/);
    await says(page, "#time", /Engine[^]*Waiting/);
  },
  async "slow-mapper"(page) {
    await says(page, ".finding", /The mapper, python3 slow\.py, took .* of the job's[^]*-cmdenv PYTHONUNBUFFERED=/);
    await says(page, "#time", /Mapper python3 slow\.py[^]*PYTHONUNBUFFERED is set[^]*Engine[^]*Waiting/);
  },
  async many(page, job) {
    await says(page, ".finding", /started 2,000 times.*A start took about[^]*CombineTextInputFormat/);
    assert.doesNotMatch(await textOf(page, "main"), /PYTHONUNBUFFERED/);
    await has(page, "#timeline .bar:not(.badge)", 2040);
    const maps = job.attempts.filter(({ name }) => name.startsWith("m"));
    const slowest = maps.toSorted((a, b) => b.end - b.start - (a.end - a.start))[0].name;
    await has(page, `#timeline .badge[data-task="${slowest}"]`, 1);
    await page.keyboard.press("Tab");
    await says(page, ".slowest button:focus", new RegExp(slowest));
    await page.keyboard.press("Tab");
    await page.keyboard.press("Shift+Tab");
    await page.keyboard.press("Enter");
    assert.ok((await page.inputValue("#map select:focus")).startsWith(slowest));
  },
  async "many-combiners"(page) {
    await says(page, ".finding", /combiner, sh cat, was started 200 times.*A start took about[^]*fewer reducers \(-numReduceTasks, now 200\)/);
  },
  async "large-partition"(page) {
    assert.ok((await labels(page, "#partitions")).includes("13,101,303"));
  },
  async "word-count"(page) {
    await has(page, "#reducer [data-kind=Flush]", 1);
    await has(page, "#reducer [data-kind=MemoryToDisk]", 0);
  },
  async "many-spills"(page) {
    await says(page, "#ring .caution", /Only the first 64 of this map's \d+ spills/);
    await says(page, "#map .merges .caution", /Not drawn: \d+ smaller passes/);
    await has(page, "#map svg .merge", 65);
    await page.setViewportSize({ width: 400, height: 800 });
    await settle(page);
    await has(page, "#map table .merge", 65);
    await says(page, "#map .merge", /file\.out[^]*from pass \d+, pass \d+/);
  },
  async "many-merges"(page) {
    assert.ok(await page.locator("#reducer .merge").count() >= 50);
  },
  async "long-keys"(page) {
    const keys = await page.locator("#keys code").allInnerTexts();
    assert.deepEqual(keys.map((key) => key.match(/[ABC]/)[0]).sort().join(""), "AABBCC");
    assert.ok(keys.every((key) => key.includes("…") && key.length < 100 && !/[\\\ufffd#]/.test(key)), keys.join("\n"));
  },
  async dated(page) {
    await says(page, ".failure", /sum\.py 2024-05-01 line[^]*line 4, in <module>[^]*no line for 2024-05-01 with \[hidden\]/);
    await says(page, ".failure", /overhand replay \S+\/out\/2024-05-01 r_000001_0\s+\[hidden\] stands for/);
    assert.ok(!(await page.content()).includes("opensesame"));
    await has(page, "#partitions .failed", 1);
    await has(page, "#partitions .unmeasured", 2);
    const height = async (state) => (await page.locator(`#partitions .${state} rect`).last().boundingBox()).height;
    assert.ok(await height("failed") > 3 * await height("measured"));
    await explainsEveryColour(page, "#partitions");
  },
  async retried(page) {
    await says(page, ".retried", /m_000000_0 failed[^]*unlucky/);
    assert.ok(!(await page.content()).includes("overhand replay"));
  },
  async markup(page) {
    for (const selector of ["h1", ".failure pre", "#keys"]) {
      assert.ok((await textOf(page, selector)).includes(MARKUP), selector);
    }
    await says(page, "#map", /<b>file/);
    await has(page, "img", 0);
  },
  async "map-only"(page) {
    await has(page, "#bytes tr", 2);
    await has(page, "#partitions, #keys", 0);
  },
  async empty(page) {
    await has(page, ".finding", 0);
  },
  async pipeline(page, job) {
    assert.ok(job.earlier_steps.length > 2);
    await has(page, "#steps tr", job.earlier_steps.length + 1);
    await says(page, "#steps", /pagerank\.rs:\d+[^]*60 records in/);
  },
  async table(page) {
    await says(page, "#keys", /city=Zürich, price=12\.5\s+50%/);
    await says(page, ".finding", /city=Zürich[^]*--by/);
  },
  slurm: fromACluster,
  yarn: fromACluster,
  "slurm-failed": failedOnACluster,
  "yarn-failed": failedOnACluster,
  async "version-1"(page) {
    await says(page, ".finding", /"robot" has about 50%/);
    await says(page, "#time", /Mapper sh flaky\.sh/);
    await says(page, "#map", /did not record a map's merges/);
    assert.ok(!(await page.content()).includes("overhand replay"));
  },
  async "version-1-failed"(page) {
    await says(page, ".failure", /\[hidden\] stands for/);
    assert.ok(!(await page.content()).includes("overhand replay"));
    await has(page, "#partitions .failed", 1);
  },
};
