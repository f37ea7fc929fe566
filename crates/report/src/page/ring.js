// One map's ring through time. Each spill recorded where its records lay; between two spills the
// ring is drawn filling at an even pace.

const ENTRY_LEN = 16;
const PLAY_MILLIS = 8000;
const usedBy = (ring) => ring.record_bytes + ring.records * ENTRY_LEN;

/** At time `at`: the buffer that is being spilled, the one that is filling, and how far that has come. */
function ringAt(map, buffers, at) {
  const index = buffers.findLastIndex((buffer) => buffer.start <= at);
  const [last, filling] = [buffers[index], buffers[index + 1]];
  const frozen = last && at < last.end ? last : null;
  const since = last?.start ?? map.start;
  const room = buffers[0].ring.size - (frozen ? usedBy(frozen.ring) : 0);
  const grown = filling ? Math.min((at - since) / Math.max(1, filling.start - since), room / usedBy(filling.ring)) : 0;
  const [spilling, filled] = [frozen ? usedBy(frozen.ring) : 0, filling ? grown * usedBy(filling.ring) : 0];
  return { index, frozen, filling, grown, spilling, filled };
}

function dial(buffers, { index, frozen, filling, grown, spilling, filled }) {
  const whole = buffers[0].ring.size;
  const point = (position, radius) => {
    const angle = (position / whole) * 2 * Math.PI;
    return [130 + radius * Math.sin(angle), 130 - radius * Math.cos(angle)];
  };
  const arc = (from, length, tone) => {
    const drawn = Math.min(Math.max(length, whole / 300), whole * 0.9999);
    const d = `M${point(from, 92)} A92 92 0 ${Number(drawn > whole / 2)} 1 ${point(from + drawn, 92)}`;
    return svg("path", { d, fill: "none", stroke: colour(tone), "stroke-width": 32 });
  };
  const contents = ({ equator, records, record_bytes: length }, share, [ofRecords, ofEntries]) => [
    arc(equator - share * records * ENTRY_LEN, share * records * ENTRY_LEN, ofEntries),
    arc(equator, share * length, ofRecords),
  ];
  const mark = (position, inner, outer, tone) =>
    line(...point(position, inner), ...point(position, outer), { stroke: colour(tone), "stroke-width": 2 });
  return [
    arc(0, whole, "well"),
    frozen && contents(frozen.ring, 1, ["disk", "disk-light"]),
    filling && contents(filling.ring, grown, ["map", "sort"]),
    buffers.slice(0, index + 1).map(({ ring }) => mark(ring.equator, 112, 119, "stopped")),
    mark((filling ?? buffers[index]).ring.equator, 68, 122, "ink"),
    label(130, 132, size(spilling + filled), { class: "large", ...MIDDLE }),
    label(130, 151, `of ${size(whole)}`, MIDDLE),
  ];
}

function caption(map, { frozen, filling }) {
  if (frozen) {
    const { number, ring, bytes: stored, on_disk: isOnDisk } = frozen;
    const place = `${number} of ${count(map.spills.length + map.steps_left_out)}`;
    const records = counted(ring.records, "record");
    return sentences(
      isOnDisk ? `Spill ${place}: ${records}, sorted and written as ${size(stored)}.`
        : `Buffer ${place}: ${records}, sorted and kept in memory as ${size(stored)}.`,
      filling?.ring.equator === ring.next_equator && "The map goes on from a new equator.");
  }
  if (filling) return `Buffer ${filling.number} fills: records grow clockwise from the equator, and their entries the other way.`;
  return map.steps_left_out ? "The record of the ring ends here." : "The ring is empty.";
}

/** The ring's use over `span`. Returns the chart, and the place of a time in it. */
function ringHistory(map, buffers, span, width) {
  const { size: whole, soft_limit: softLimit } = buffers[0].ring;
  // A ring that stays nearly empty would draw a flat line.
  const peak = Math.max(...buffers.map(({ ring }) => usedBy(ring)));
  const [ceiling, level, levelName] = peak < softLimit / 4 ? [peak * 1.25, peak, size(peak)] : [whole, softLimit, "soft limit"];
  const [top, floor, left, right] = [8, 148, widthOf(levelName) + 8, width - 2];
  const x = (at) => left + ((at - map.start) / span) * (right - left);
  const y = (used) => floor - (used / ceiling) * (floor - top);

  const even = Array.from({ length: 201 }, (_, step) => map.start + (span * step) / 200);
  const edges = buffers.flatMap(({ start, end }) => [start - 1, start, end - 1, end]);
  const moments = [...even, ...edges].sort((a, b) => a - b).map((at) => ({ at, ...ringAt(map, buffers, at) }));
  const area = (height, tone) => svg("path", {
    d: `M${left},${floor} ${moments.map((it) => `L${x(it.at)},${y(height(it))}`).join(" ")} V${floor} Z`,
    fill: colour(tone),
  });
  const drawn = chart(width, floor + 22, "The ring's use over time",
    box(left, top, right - left, floor - top, "well"),
    area((it) => it.spilling + it.filled, "map"),
    area((it) => it.spilling, "disk"),
    line(left, y(level), right, y(level), { class: "guide" }),
    label(left - 8, y(level) + 4, levelName, END),
    timeLabels(span, left, right, width, floor + 17).map(({ mark }) => mark));
  return { drawn, x };
}

/** Controls that move through `span`, and can step between `stops`. They call `show` with each new time. */
function player(span, stops, start, show) {
  let [now, frame] = [start, null];
  const moveTo = (at) => {
    slider.value = now = at;
    show(now);
    for (const [button, stop] of [[back, before()], [forward, after()]]) button.ariaDisabled = stop === undefined;
  };
  const [before, after] = [() => stops.findLast((stop) => stop < now), () => stops.find((stop) => stop > now)];
  const pause = () => {
    cancelAnimationFrame(frame);
    [frame, toggle.textContent] = [null, "Play"];
  };
  const play = () => {
    const [from, began] = [now < span ? now : 0, performance.now()];
    const advance = () => {
      moveTo(Math.min(span, from + ((performance.now() - began) / PLAY_MILLIS) * span));
      if (now < span && slider.isConnected) frame = requestAnimationFrame(advance);
      else pause();
    };
    toggle.textContent = "Pause";
    advance();
  };
  const jump = (find) => () => {
    pause();
    moveTo(find() ?? now);
  };
  const toggle = html("button", { class: "play", click: () => (frame ? pause() : play()) }, "Play");
  const back = html("button", { click: jump(before) }, "Previous spill");
  const forward = html("button", { click: jump(after) }, "Next spill");
  const slider = html("input", { type: "range", max: span, step: "any", "aria-label": "Time", input: jump(() => slider.valueAsNumber) });
  moveTo(start);
  return html("div", { class: "row player" }, toggle, stops.length > 1 && [back, forward], slider);
}

function ring(map) {
  const numbered = (map.spills ?? []).map((spill, index) => ({ ...spill, number: index + 1, end: Math.max(spill.end, spill.start + 2) }));
  const buffers = numbered.filter((spill) => spill.ring);
  const [leftOut, oversized] = [map.steps_left_out, numbered.length - buffers.length];
  const omissions = caution(sentences(
    leftOut > 0 && (numbered.length
      ? `Only the first ${numbered.length} of this map's ${count(numbered.length + leftOut)} spills are drawn.`
      : `This map sorted ${counted(leftOut, "buffer")}. In a job this large, only some maps record theirs.`),
    oversized > 0 && `Not drawn: ${counted(oversized, "spill")} of one record too large for the ring.`));
  if (!buffers.length) return omissions;

  const span = Math.max(1, (leftOut ? 0 : took(map)), buffers.at(-1).end - map.start);
  const [face, words] = [chart(260, 260, "The ring"), html("p", { class: "caption" })];
  const cursor = line(0, 0, 0, 152, { stroke: colour("ink"), "stroke-width": 1.5 });
  let [x, now] = [() => 0, map.start];
  const placeCursor = () => fill(cursor, { x1: x(now), x2: x(now) }, []);
  const history = fitted((width) => {
    const { drawn, x: scale } = ringHistory(map, buffers, span, width);
    x = scale;
    return fill(drawn, {}, [placeCursor()]);
  });
  const show = (since) => {
    const state = ringAt(map, buffers, (now = map.start + since));
    refill(face, dial(buffers, state));
    refill(words, caption(map, state));
    placeCursor();
  };
  // Late in a spill, the next buffer has grown enough to be seen.
  const stops = buffers.map((buffer) => buffer.start + took(buffer) * 0.75 - map.start);
  const key = legend([
    ["map", "records coming in"], ["sort", "their entries"], ["disk", "records being sorted and stored"],
    ["disk-light", "their entries"], ["well", "free"], ["ink", "equator", "stroke"], ["stopped", "earlier equators", "stroke"],
  ]);
  return html("div", { id: "ring" }, html("h3", {}, "The ring"), omissions, key,
    html("div", { class: "ring" }, face, html("div", {}, player(span, stops, stops[stops.length > 2 ? 1 : 0], show), history, words)));
}

