// A task's merges: a map's from its spills to its file.out, and a reducer's from the runs that it was
// given to the stream that reduce read. They are a tree where that fits, and otherwise a list.

const MERGE_NAMES = {
  Intermediate: "Extra pass",
  MapOutput: "file.out",
  MemoryToMemory: "Memory to memory",
  MemoryToDisk: "Memory to disk",
  DiskToDisk: "Disk to disk",
  Flush: "Flush before reduce",
  Final: "Final merge",
};
const ROW = 44;
const GAP = 22;

/** A map's spills from `start` up to `end`, as a leaf. */
function spillLeaf(map, start, end) {
  const listed = map.spills.slice(start, end);
  const amount = listed.length === end - start ? sum(listed, (spill) => spill.bytes) : 0;
  const title = end - start > 1 ? `Spills ${start + 1}–${end}` : `Spill ${end}`;
  return { title, detail: amount ? size(amount) : "", bytes: amount, runs: end - start, tone: "disk" };
}

/** The merges as nodes, each with its `inputs`: earlier nodes, and leaves, which stand for runs. */
function mergeNodes(attempt) {
  const nodes = [];
  const mapInputs = ({ spills, merges }) => {
    let next = spills.start;
    const leafUpTo = (end) => (end > next ? [spillLeaf(attempt, next, end)] : []);
    const inputs = merges.flatMap((index) => {
      const before = leafUpTo(nodes[index].spills.start);
      next = nodes[index].spills.end;
      return [...before, nodes[index]];
    });
    return [...inputs, ...leafUpTo(spills.end)];
  };
  const reducerInputs = (merge) => {
    const leaf = ({ count: runs, bytes: amount }, place, tone) =>
      runs > 0 && { title: `${counted(runs, "run")} ${place}`, detail: size(amount), bytes: amount, runs, tone };
    const leaves = [leaf(merge.from_disk, "on disk", "disk"), leaf(merge.from_memory, "in memory", "map")];
    return [...merge.merges.map((index) => nodes[index]), ...leaves.filter(Boolean)];
  };
  for (const merge of attempt.merges) {
    const inputs = merge.spills ? mapInputs(merge) : reducerInputs(merge);
    const number = nodes.length + 1;
    const tone = { Final: "reduce", MapOutput: "reduce", MemoryToMemory: "map" }[merge.kind] ?? "disk";
    const title = merge.partitions ? `Pass ${number}` : MERGE_NAMES[merge.kind];
    const width = counted(sum(inputs, (input) => input.runs ?? 1), "run");
    const detail = merge.spills ? size(merge.bytes) : `${width}, ${size(merge.bytes)}`;
    nodes.push({ ...merge, number, title, detail, tone, inputs });
  }
  return nodes;
}

const aboutMerge = (node) => ({ class: "merge", "data-kind": node.kind, "data-times": node.partitions ?? 1 });

function whenMerged(node) {
  const length = node.kind === "Final" ? "" : `, and ended ${time(took(node))} later`;
  return sentences(`Began ${time(node.start)} into the job${length}.`, node.partitions && `Done in ${counted(node.partitions, "partition")}.`);
}

/** Gives each node and leaf a row and a column. Returns the leaves, and how many rows there are. */
function layOut(nodes) {
  const leaves = [];
  let rows = 0;
  const place = (item) => {
    if (!item.inputs) leaves.push(item);
    const inputs = (item.inputs ?? []).map(place);
    const row = inputs.length ? (inputs[0].row + inputs.at(-1).row) / 2 : rows++;
    return Object.assign(item, { row, column: item.inputs ? 1 + Math.max(0, ...inputs.map((input) => input.column)) : 0 });
  };
  const consumed = new Set(nodes.flatMap((node) => node.inputs));
  nodes.filter((node) => !consumed.has(node)).forEach(place);
  return { leaves, rows };
}

/** The tree, or null if it needs more than `width`. */
function mergeTree(nodes, width) {
  const { leaves, rows } = layOut(nodes);
  const texts = (items) => items.flatMap(({ title, detail }) => [title, detail]);
  const strokes = (leaf) => Math.min(leaf.runs, 10);
  const [nodeWidth, leafWidth] = [widthOf(texts(nodes)) + 16, widthOf(texts(leaves)) + 12 + 8 * Math.max(0, ...leaves.map(strokes))];
  const step = Math.min(320, (width - leafWidth - 2) / Math.max(...nodes.map((node) => node.column)));
  if (step < nodeWidth + GAP) return null;
  const rightOf = ({ column }) => leafWidth + column * step;
  const y = ({ row }) => (row + 0.5) * ROW;
  const most = Math.max(1, ...nodes.map((node) => node.bytes));

  const link = (from, to) => {
    const [start, end] = [rightOf(from), rightOf(to) - nodeWidth];
    const bend = Math.max(start, end - (step - nodeWidth));
    const middle = (bend + end) / 2;
    return svg("path", {
      d: `M${start},${y(from)} H${bend} C${middle},${y(from)} ${middle},${y(to)} ${end},${y(to)}`,
      fill: "none", stroke: colour(from.tone), opacity: 0.35, "stroke-width": Math.min(28, 2 + (26 * from.bytes) / most),
    });
  };
  const drawLeaf = (leaf) => [
    label(0, y(leaf) - 2, leaf.title, { class: "strong" }),
    label(0, y(leaf) + 13, leaf.detail),
    Array.from({ length: strokes(leaf) }, (_, index) =>
      box(leafWidth - 8 * (index + 1), y(leaf) - 14, 5, 28, leaf.tone, { rx: 1.5, opacity: leaf.runs > 10 ? 1 - index / 11 : 1 })),
  ];
  const drawNode = (node) => {
    const x = rightOf(node) - nodeWidth;
    return svg("g", { ...aboutMerge(node), ...withTip(whenMerged(node)) },
      box(x, y(node) - 19, nodeWidth, 38, "card", { rx: 7, stroke: colour(node.tone), "stroke-width": 1.5 }),
      label(x + nodeWidth / 2, y(node) - 2, node.title, { class: "strong", ...MIDDLE }),
      label(x + nodeWidth / 2, y(node) + 13, node.detail, MIDDLE));
  };
  const links = nodes.map((node) => node.inputs.map((input) => link(input, node)));
  return chart(width, rows * ROW + 4, "Merges", links, leaves.map(drawLeaf), nodes.map(drawNode));
}

/** In a map, each merge's meter spans the spills that it holds. In a reducer, it shows the bytes. */
function mergeList(nodes) {
  const spills = Math.max(1, ...nodes.map((node) => node.spills?.end ?? 0));
  const most = Math.max(1, ...nodes.map((node) => node.bytes));
  const named = (input) => (input.inputs && !input.spills ? `merge ${input.number}` : input.title.toLowerCase());
  const row = (node) => ({
    ...aboutMerge(node),
    name: node.spills ? node.title : `${node.number}. ${node.title}`,
    amount: size(node.bytes),
    bar: node.spills
      ? meter((node.spills.end - node.spills.start) / spills, node.tone, node.spills.start / spills)
      : meter(node.bytes / most, node.tone),
    note: node.inputs.length ? `from ${node.inputs.map(named).join(", ")}` : "from nothing",
  });
  return amounts(nodes.map(row));
}

function aboutMapMerges(map) {
  const times = map.merges.flatMap((merge) => merge.partitions ?? []);
  if (!times.length) return "One pass merged all of the spills.";
  const isEven = times.every((each) => each === job.reduces.tasks);
  return sentences(
    `There were more spills than one pass could take, which cost ${counted(sum(times, Number) + (map.passes_left_out ?? 0), "extra pass")}.`,
    job.reduces.tasks > 1 && `Each partition is merged by itself, so a pass here stands for ${isEven ? "" : "up to "}${count(Math.max(...times))} alike.`);
}

function whyNoMapMerge(map) {
  if (map.is_renamed) return "There was one spill, so it became file.out by a rename.";
  if (map.ending !== "Succeeded" || !map.spills?.length) return null;
  if (job.version < 2) return "The release that ran this job did not record a map's merges.";
  return "Nothing was merged here: the reducers read these runs where they lay.";
}

function merges(attempt) {
  const ofMap = isMap(attempt);
  const leftOut = ofMap ? attempt.passes_left_out : attempt.steps_left_out;
  if (!attempt.merges?.length || (ofMap && !attempt.spills?.length)) {
    const why = ofMap ? whyNoMapMerge(attempt)
      : leftOut > 0 && `This reducer did ${counted(leftOut, "merge")}. In a job this large, only some reducers record theirs.`;
    return why && soft(why);
  }
  const nodes = mergeNodes(attempt);
  const meanings = { map: "in memory", disk: "on disk", reduce: ofMap ? "the map's output" : "read by reduce, and never stored" };
  const used = new Set(nodes.flatMap((node) => [node, ...node.inputs]).map((item) => item.tone));
  return html("div", { class: "merges" }, html("h3", {}, ofMap ? "From spills to file.out" : "The merges"),
    caution(leftOut > 0 && `Not drawn: ${counted(leftOut, ofMap ? "smaller pass" : "later merge")}.`),
    legend(Object.entries(meanings).filter(([tone]) => used.has(tone))),
    fitted((width) => mergeTree(nodes, width) ?? mergeList(nodes)),
    ofMap && soft(aboutMapMerges(attempt)));
}

