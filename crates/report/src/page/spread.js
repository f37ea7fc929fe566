// How the records were spread over partitions and keys.

const overloaded = job.findings.find((finding) => "partition" in finding)?.partition;
/** With more columns than this, the keyboard passes over the chart. The list of reducers has them all. */
const MOST_TAB_STOPS = 16;

/** One for each `stride` partitions: one that failed, or else the largest, or else the first. */
function partitionColumns() {
  const { largest, failed, stride } = job.partitions;
  return Array.from({ length: Math.ceil(job.reduces.tasks / stride) }, (_, column) => {
    const isHere = ({ number }) => Math.floor(number / stride) === column;
    const [broken, measured] = [failed.find(isHere), largest.find(isHere)];
    if (broken) return { ...broken, state: "failed" };
    return measured ? { ...measured, state: "measured" } : { number: column * stride, state: "unmeasured" };
  });
}

const hasKnownSize = (partition) => partition.state === "measured" || partition.bytes > 0;

function describePartition({ number, state, records, bytes: amount }) {
  if (state === "measured") return `Partition ${number} has ${counted(records, "record")}, in ${size(amount)}.`;
  if (state === "failed") return `Partition ${number} failed${amount ? `, with ${size(amount)} to merge` : ""}.`;
  return `Partition ${number} ${hasFailed ? "did not finish" : "is not measured"} in this run.`;
}

/** Only the bytes of a failed partition can be known, so a chart that has them shows bytes. */
const partitionScale = job.partitions.failed.some((partition) => partition.bytes > 0)
  ? { unit: "bytes", format: size } : { unit: "records", format: count };

function drawPartitions(width, columns, mean, open) {
  const { unit, format } = partitionScale;
  const peak = Math.max(...columns.map((partition) => partition[unit] ?? 0));
  const [top, floor, left] = [18, 190, widthOf(format(peak), "mean") + 8];
  const y = (amount) => floor - (amount / Math.max(1, peak)) * (floor - top);
  const pitch = Math.min(72, (width - left) / columns.length);
  const labelWidth = widthOf(String(job.reduces.tasks - 1));
  const labelStep = Math.ceil((labelWidth + 10) / pitch);

  const drawColumn = (partition, column) => {
    const { number, state } = partition;
    const [x, middle] = [left + (column + 0.12) * pitch, left + (column + 0.5) * pitch];
    const shape = (from, tone, more) => box(x, from, Math.max(1, pitch * 0.76), floor - from, tone, { rx: Math.min(3, pitch / 8), ...more });
    const tone = { failed: "bad", unmeasured: "stopped" }[state] ?? (number === overloaded ? "disk" : "reduce");
    const isKnown = hasKnownSize(partition);
    const from = isKnown ? Math.min(y(partition[unit]), floor - 1) : floor - 22;
    const marks = [
      // The clear box makes a low bar as easy to choose as a high one.
      shape(top, "card", { opacity: 0 }),
      shape(from, tone, isKnown ? {} : { class: "outline", stroke: colour(tone) }),
      !isKnown && pitch > 16 && label(middle, floor - 7, "?", MIDDLE),
      state === "failed" && pitch > widthOf("failed") && label(middle, from - 5, "failed", { class: "strong", ...MIDDLE }),
    ];
    return [
      bar(describePartition(partition), () => open(partition), columns.length <= MOST_TAB_STOPS, { class: state }, marks),
      column % labelStep === 0 && middle + labelWidth / 2 <= width && label(middle, floor + 16, String(column * job.partitions.stride), MIDDLE),
    ];
  };
  const levels = (peak ? [0, peak] : [0]).map((amount) =>
    [line(left, y(amount), width, y(amount), { class: "grid" }), label(left - 8, y(amount) + 4, format(amount), END)]);
  const meanLine = mean > 0 && unit === "records" && [
    line(left, y(mean), width, y(mean), { class: "guide" }),
    y(mean) > top + 14 && y(mean) < floor - 14 && label(left - 8, y(mean) + 4, "mean", END),
  ];
  return chart(width, floor + 22, `The ${unit} in each partition`, levels, columns.map(drawColumn), meanLine);
}

function partitions() {
  const { largest, failed, stride, measured, records } = job.partitions;
  if (!job.reduces.tasks || !job.attempts.length) return null;
  if (!largest.length && !failed.length) return section("partitions", "Partitions", null, soft("No reducer finished in this run."));
  const [columns, chosen] = [partitionColumns(), html("p", { "aria-live": "polite" })];
  const open = (partition) => {
    const reducer = job.attempts.findLast((attempt) => !isMap(attempt) && taskOf(attempt) === partition.number);
    chosen.textContent = describePartition(partition);
    if (reducer) openTask(reducer);
  };
  const isPartial = measured < job.reduces.tasks;
  const mean = measured > 1 && !isPartial ? records / measured : 0;
  const peak = largest.length > 0 && greatest(largest, (partition) => partition.records);
  const has = (state) => columns.some((column) => column.state === state);
  const key = legend([
    has("measured") && ["reduce", partitionScale.unit],
    largest.some(({ number }) => number === overloaded) && ["disk", "overloaded"],
    has("failed") && ["bad", "failed"],
    has("unmeasured") && ["stopped", hasFailed ? "did not finish" : "not measured", "outline"],
  ]);
  const notes = sentences(
    failed.slice(0, 3).map((partition) => describePartition({ ...partition, state: "failed" })),
    peak && `The largest${isPartial ? " of those measured" : ""} has ${size(peak.bytes)}` +
      (mean > 0 ? `, and ${(peak.records / mean).toFixed(1)} times the mean number of records.` : "."),
    stride > 1 && `Each bar is the largest of ${stride} neighbours.`);
  return section("partitions", "Partitions", key,
    caution(isPartial && sentences(
      `Only ${count(measured)} of ${count(job.reduces.tasks)} ${hasFailed ? "finished" : "are measured"}.`,
      !columns.every(hasKnownSize) && "A dashed box is of unknown size.")),
    fitted((width) => drawPartitions(width, columns, mean, open)), soft(notes), chosen);
}

function keyTable(hotKeys) {
  const row = (hot) => html("tr", withTip(`About ${counted(hot.records, "record")}, in partition ${hot.partition}`),
    html("td", {}, hot.key ? html("code", {}, hot.key) : html("span", { class: "soft" }, "empty")),
    html("td", {}, meter(hot.share / hotKeys[0].share, hot.partition === overloaded ? "disk" : "reduce")),
    html("td", { class: "number" }, percent(hot.share)));
  return html("table", { class: "keys" }, hotKeys.map(row));
}

function keys() {
  if (!job.reduces.tasks || !job.attempts.some((attempt) => isMap(attempt) && attempt.ending === "Succeeded")) return null;
  const all = [...job.hot_keys, ...job.hot_groups];
  const goes = (toOverloaded) => all.some((hot) => (hot.partition === overloaded) === toOverloaded);
  return section("keys", "Hottest keys", soft("share of sorted records, from samples"),
    goes(true) && legend([["disk", `goes to reducer ${overloaded}`], goes(false) && ["reduce", "goes to another"]]),
    job.hot_groups.length > 0 &&
      [html("h3", {}, "The fields that choose the reducer"), keyTable(job.hot_groups), html("h3", {}, "Whole keys")],
    job.hot_keys.length ? keyTable(job.hot_keys) : soft("No key stands out in the samples."),
    aboutHidden(all.map((hot) => hot.key)));
}

