// The elements that every part of the page is made of. Text enters the document only as text nodes.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

function refill(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const colour = (name) => `var(--${name})`;
const soft = (...text) => html("p", { class: "soft" }, text);
const caution = (text) => text && html("p", { class: "caution" }, text);
const label = (x, y, text, more) => svg("text", { x, y, ...more }, text);
const line = (x1, y1, x2, y2, more) => svg("line", { x1, y1, x2, y2, ...more });
const box = (x, y, width, height, tone, more) => svg("rect", { x, y, width, height, fill: colour(tone), ...more });
const chart = (width, height, about, ...marks) => svg("svg", { width, height, role: "group", "aria-label": about }, marks);
const [MIDDLE, END] = [{ "text-anchor": "middle" }, { "text-anchor": "end" }];

/** Calls `draw` with the width that there is, and again when that changes, so that text is never scaled. */
function fitted(draw) {
  const [ruler, body] = [html("div", {}), html("div", {})];
  new ResizeObserver(() => ruler.clientWidth > 0 && refill(body, draw(ruler.clientWidth))).observe(ruler);
  return html("div", {}, ruler, body);
}

const pen = document.createElement("canvas").getContext("2d");

/** The room that the widest of these labels needs in a chart, even in bold. */
function widthOf(...texts) {
  pen.font = `600 12px ${getComputedStyle(document.body).fontFamily}`;
  return Math.ceil(Math.max(0, ...texts.flat().map((text) => pen.measureText(text.replace(/\d/g, "0")).width)));
}

/** Labels for an axis of time that runs from `left` to `right`, with none past the chart's `width`. */
function timeLabels(span, left, right, width, y) {
  const room = widthOf(time(span), "000 ms") + 28;
  return ticks(span, Math.max(2, Math.min(9, (right - left) / room))).map((at) => {
    const [x, text] = [left + (at / span) * (right - left), at ? time(at) : "0"];
    const half = widthOf(text) / 2;
    return { x, mark: label(Math.min(Math.max(x, half), width - half), y, text, MIDDLE) };
  });
}

function section(id, title, aside, ...body) {
  return html("section", { id }, html("header", { class: "row apart" }, html("h2", {}, title), aside), body);
}

/** Each entry is a colour, its meaning, and perhaps the class of another swatch than a square. */
function legend(entries) {
  const entry = ([tone, name, shape = ""]) => html("span", {}, html("i", { class: shape, style: `--tone: ${colour(tone)}` }), name);
  return html("div", { class: "row legend soft" }, entries.filter(Boolean).map(entry));
}

function meter(share, tone, from = 0) {
  const width = share > 0 ? `max(2px, ${share * 100}%)` : "0";
  const style = `margin-left: ${from * 100}%; width: ${width}; background: ${colour(tone)}`;
  return html("div", { class: "meter" }, html("div", { style }));
}

/** A table in which each row has a name, an amount, a meter and a note. */
function amounts(rows) {
  const row = ({ name, amount, bar, note, ...attributes }) => html("tr", attributes,
    html("th", { scope: "row" }, name), html("td", { class: "number" }, html("b", {}, amount)),
    html("td", {}, bar), html("td", { class: "soft" }, note));
  return html("table", { class: "amounts" }, rows.map(row));
}

const tip = html("div", { class: "tip", hidden: "" });

/** The attributes that show `text` while the pointer is over an element. */
function withTip(text) {
  return {
    pointermove({ clientX, clientY }) {
      Object.assign(tip, { textContent: text, hidden: false });
      tip.style.left = "0";
      tip.style.left = `${Math.max(0, Math.min(clientX + 12, innerWidth - tip.offsetWidth - 24))}px`;
      tip.style.top = `${Math.min(clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
    },
    pointerleave: () => (tip.hidden = true),
  };
}

/** A bar of a chart that describes itself, and calls `open` on a click, or on Enter if it `isTabStop`. */
function bar(about, open, isTabStop, attributes, ...marks) {
  const click = () => {
    tip.hidden = true;
    open();
  };
  const keydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    click();
  };
  const asButton = isTabStop && { role: "button", tabindex: 0, "aria-label": about, keydown };
  return svg("g", { ...attributes, class: `bar ${attributes.class ?? ""}`, click, ...withTip(about), ...asButton }, marks);
}

const HIDDEN = "[hidden]";

/** The explanation of the mark for a secret, if any of these texts has one. */
const aboutHidden = (...texts) => hiddenNote && texts.flat().some((text) => text.includes(HIDDEN)) && soft(hiddenNote);

const message = (text) => [html("pre", {}, text), aboutHidden(text)];

