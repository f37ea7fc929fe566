// Each attempt as a bar, coloured by its phases, and a list of the slowest.

/** With more attempts than this on a side, those that do not overlap share a row. */
const MOST_OWN_ROWS = 16;
/** With more than this, bars are too thin to tell apart, so they make a slope that shows the pace. */
const MOST_IN_SHARED_ROWS = 200;
/** A record is sure to have this many of each side's slowest. */
const SLOWEST = 4;
const BADGE_RADIUS = 8;

const sides = [["map", job.maps], ["reducer", job.reduces]].map(([noun, stage]) => {
  const attempts = job.attempts.filter((attempt) => isMap(attempt) === (noun === "map"));
  const byTime = attempts.toSorted((a, b) => busy(b) - busy(a));
  const slowest = byTime.slice(0, attempts.length > 2 * SLOWEST ? SLOWEST : Math.min(1, attempts.length - 1));
  return { noun, stage, attempts, slowest, median: attempts.length && busy(byTime[attempts.length >> 1]) };
}).filter(({ attempts }) => attempts.length > 0);

function rowsOf(attempts) {
  if (attempts.length <= MOST_OWN_ROWS || attempts.length > MOST_IN_SHARED_ROWS) return attempts.map((attempt) => [attempt]);
  const rows = [];
  for (const attempt of attempts.toSorted((a, b) => a.start - b.start)) {
    const free = rows.find((row) => row.at(-1).end <= attempt.start);
    if (free) free.push(attempt);
    else rows.push([attempt]);
  }
  return rows;
}

function phasesOf({ phases, start, end }) {
  return phases.map(([phase, from], index) => (
    { tone: phase.toLowerCase(), start: index ? from : start, end: phases[index + 1]?.[1] ?? end }));
}

function spansOf(attempt) {
  const { ending, start, end } = attempt;
  return ending === "Succeeded" ? phasesOf(attempt) : [{ tone: ending === "Failed" ? "bad" : "stopped", start, end }];
}

const outcomeOf = (attempt) => `${attempt.ending.toLowerCase()} after ${time(took(attempt))}`;
const phaseTimes = (attempt) => phasesOf(attempt).map((span) => `${span.tone} ${time(took(span))}`).join(", ");
const recordsOf = (attempt) =>
  attempt.ending === "Succeeded" && `${counted(attempt.records_in, "record")} in, ${count(attempt.records_out)} out`;

function describe(attempt) {
  const lines = [`${attempt.name} ${outcomeOf(attempt)}`, phaseTimes(attempt), recordsOf(attempt), attempt.input];
  return lines.filter(Boolean).join("\n");
}

function drawTimeline(width) {
  const named = sides.filter(({ attempts }) => attempts.length <= MOST_OWN_ROWS);
  const left = named.length ? widthOf(named.flatMap(({ attempts }) => attempts.map(({ name }) => name))) + 6 : 4;
  const [right, span] = [width - 2 * BADGE_RADIUS - 6, Math.max(1, job.elapsed)];
  const x = (micros) => left + (micros / span) * (right - left);

  const asBar = (attempt, isTabStop, attributes, ...marks) =>
    bar(describe(attempt), () => openTask(attempt), isTabStop, { "data-task": attempt.name, ...attributes }, marks);
  const drawBar = (attempt, y, height, isShared, isSlow) => {
    const [first, end] = [x(attempt.start), x(attempt.end)];
    // A gap tells neighbours apart, where there is room for one.
    const last = end - (end - first > 3 ? 1 : 0);
    const spans = spansOf(attempt).map((it, index) =>
      box(x(it.start), y, Math.max(index ? 0 : 1.5, Math.min(x(it.end), last) - x(it.start)), height, it.tone));
    const outline = isSlow && isShared && svg("rect", { x: first, y, width: Math.max(1.5, last - first), height, class: "slow" });
    // A clear box over its row makes a short bar easy to choose.
    const row = !isShared && box(0, y, width, height, "card", { opacity: 0 });
    return asBar(attempt, !isShared, {}, row, spans, outline);
  };
  const badges = [];
  const addBadge = (attempt, rank, cx, cy) => {
    // The slowest may lie together.
    while (badges.some((other) => Math.hypot(other.cx - cx, other.cy - cy) < 2 * BADGE_RADIUS)) cy += BADGE_RADIUS;
    const mark = asBar(attempt, false, { class: "badge" },
      svg("circle", { cx, cy, r: BADGE_RADIUS, fill: colour("ink") }), label(cx, cy + 4, String(rank), MIDDLE));
    badges.push({ cx, cy, mark });
  };

  const [marks, marked] = [[], []];
  let y = BADGE_RADIUS;
  for (const { noun, stage, attempts, slowest } of sides) {
    const [rows, isShared] = [rowsOf(attempts), attempts.length > MOST_OWN_ROWS];
    const pitch = isShared ? Math.min(24, 220 / rows.length) : rows.length > 8 ? 17 : 22;
    if (isShared) marks.push(label(0, (y += 22) - 12, counted(stage.tasks, noun), { class: "strong" }));
    for (const row of rows) {
      if (!isShared) marks.push(label(0, y + pitch * 0.4 + 4, row[0].name));
      for (const attempt of row) {
        const [rank, height] = [slowest.indexOf(attempt) + 1, Math.max(2, pitch * 0.8)];
        (rank ? marked : marks).push(drawBar(attempt, y, height, isShared, rank > 0));
        // In a shared row, the place after a bar belongs to the next.
        const place = row.length > 1 ? x((attempt.start + attempt.end) / 2) : x(attempt.end) + BADGE_RADIUS + 3;
        if (rank) addBadge(attempt, rank, Math.max(BADGE_RADIUS, place), y + height / 2);
      }
      y += pitch;
    }
    y = Math.max(y, ...badges.map(({ cy }) => cy)) + 12;
  }
  const axis = timeLabels(span, left, right, width, y + 9).map(({ x: at, mark }) => [line(at, 0, at, y - 6, { class: "grid" }), mark]);
  const lastMap = hasEarlyCopy() && line(x(job.maps.end), 0, x(job.maps.end), y - 6, { class: "guide" });
  return chart(width, y + 16, "Tasks over time", axis, marks, lastMap, marked, badges.map(({ mark }) => mark));
}

const hasEarlyCopy = () => job.attempts.some((attempt) => attempt.waited > 0);

function slowestOf({ noun, attempts, slowest, median }) {
  if (!slowest.length) return null;
  const entry = (attempt, index) => html("li", {}, html("button", { click: () => openTask(attempt) },
    html("span", { class: "rank" }, String(index + 1)), attempt.name, html("b", {}, time(busy(attempt))),
    attempt.ending !== "Succeeded" && attempt.ending.toLowerCase()));
  const apart = slowest.some((attempt) => attempt.waited) ? ", not counting the wait for maps" : "";
  const usual = attempts.length > 2 ? `; the median took ${time(median)}` : "";
  return html("div", { class: "slowest" },
    soft(`Slowest ${noun}${slowest.length > 1 ? "s" : ""}${apart}${usual}`),
    html("ol", { class: "row" }, slowest.map(entry)));
}

function timeline() {
  if (!job.attempts.length) {
    return job.maps.tasks > 0 && section("timeline", "Timeline", null, soft("The record has no task's times."));
  }
  const used = new Set(job.attempts.flatMap(spansOf).map((span) => span.tone));
  const tones = ["map", "sort", "copy", "merge", "reduce", "bad", "stopped"].filter((tone) => used.has(tone));
  const all = job.maps.attempts + job.reduces.attempts;
  const notes = sentences(
    hasEarlyCopy() && `Reducers began to copy ${time(job.maps.end - job.reduces.start)} before the last map ended, at the dashed line.`,
    used.has("reduce") && !used.has("copy") && "Reducers read the maps' output where it lay, so there was nothing to copy.",
    "Choose a bar to look inside its task.");
  return section("timeline", "Timeline", legend(tones.map((tone) => [tone, tone === "bad" ? "failed" : tone])),
    caution(all > job.attempts.length && `Of ${counted(all, "attempt")}, ${count(job.attempts.length)} are shown: ` +
      "some at even steps, the slowest, and the first to fail."),
    fitted(drawTimeline), soft(notes), sides.map(slowestOf));
}

