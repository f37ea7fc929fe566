// What must hold on every page.

import assert from "node:assert/strict";

/** Each kind of merge that has a counter. */
const COUNTERS = {
  Intermediate: "Intermediate merge passes",
  MemoryToMemory: "Memory-to-memory merges",
  MemoryToDisk: "Memory-to-disk merges",
  DiskToDisk: "Disk-to-disk merges",
  Flush: "Flushes before reduce",
};
/** Of more bars than this, some at even steps are tried. */
const MOST_TRIED = 24;

/** Waits until the charts have been drawn at their new width. */
export const settle = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));

/** No text is scaled, clipped or covered by another, and the page does not scroll sideways. */
export async function checkLayout(page) {
  const faults = await page.evaluate(() => {
    const found = document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [];
    for (const chart of document.querySelectorAll("svg")) {
      const frame = chart.getBoundingClientRect();
      const texts = [...chart.querySelectorAll("text")].filter((text) => text.textContent);
      const boxes = texts.map((text) => text.getBoundingClientRect());
      texts.forEach((text, index) => {
        const { left, right, top, bottom } = boxes[index];
        const overlaps = (other) => left < other.right && other.left < right && top + 3 < other.bottom && other.top + 3 < bottom;
        const fault = (parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a < 12 && "small") ||
          ((left < frame.left - 1 || right > frame.right + 1 || top < frame.top - 2 || bottom > frame.bottom + 2) && "clipped") ||
          (boxes.slice(0, index).some(overlaps) && "covered");
        if (fault) found.push(`${fault}: ${text.textContent}`);
      });
    }
    return found;
  });
  assert.deepEqual(faults, []);
  assert.doesNotMatch(await page.innerHTML("main"), /NaN|undefined|Infinity|No hot key/);
}

/** Every bar opens its task. If all are listed in full, their merges add up to the counters. */
export async function checkTasks(page, job) {
  const drawn = Object.fromEntries(Object.keys(COUNTERS).map((kind) => [kind, 0]));
  const stride = Math.ceil(job.attempts.length / MOST_TRIED);
  for (const { name, ending } of job.attempts.filter((_, index) => index % stride === 0)) {
    const section = page.locator(name.startsWith("m") ? "#map" : "#reducer");
    await page.locator(`#timeline .bar:not(.badge)[data-task="${name}"]`).dispatchEvent("click");
    await settle(page);
    assert.ok((await section.locator("select:focus").inputValue()).startsWith(name));
    assert.match(await section.innerText(), new RegExp(`Outcome\\s+${ending}`));
    await checkLayout(page);
    const merges = await section.locator(".merge").evaluateAll((all) => all.map((merge) => ({ ...merge.dataset })));
    for (const { kind, times } of merges.filter((merge) => merge.kind in drawn && ending === "Succeeded")) drawn[kind] += Number(times);
  }
  const isWhole = stride === 1 && !job.attempts.some((attempt) => attempt.steps_left_out || attempt.passes_left_out);
  // The first release recorded no merge of a map, and did not count flushes.
  const kinds = job.version > 1 ? Object.keys(COUNTERS) : ["MemoryToDisk", "DiskToDisk"];
  for (const kind of isWhole ? kinds : []) {
    assert.equal(drawn[kind], job.counters.find(({ name }) => name === COUNTERS[kind]).value, kind);
  }
}
