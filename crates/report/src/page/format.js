// The record, and its numbers as a person reads them. Times are microseconds.

const { job, flow, pipeline, hiddenNote } = JSON.parse(document.getElementById("data").textContent);

const counter = (name) => job.counters.find((it) => it.name === name)?.value ?? 0;
const isMap = ({ name }) => name.startsWith("m");
const taskOf = ({ name }) => Number(name.split("_")[1]);
const took = ({ start, end }) => end - start;
/** An attempt's time, but for a reducer's wait for the maps. */
const busy = (attempt) => took(attempt) - (attempt.waited ?? 0);

const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);
const greatest = (items, measure) => items.reduce((best, item) => (measure(item) > measure(best) ? item : best));
const sentences = (...all) => all.flat().filter(Boolean).join(" ");
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const count = (number) => Math.round(number).toLocaleString("en-US");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;
const percent = (share) => `${(share * 100).toFixed(share < 0.0995 ? 1 : 0)}%`;

function size(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  for (; bytes >= 999.5 && units.length > 1; bytes /= 1000) units.shift();
  return `${bytes.toFixed(units[0] !== "B" && bytes < 99.95 ? 1 : 0)} ${units[0]}`;
}

function time(micros) {
  const seconds = micros / 1e6;
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  if (seconds < 1) return `${Number((micros / 1000).toFixed(micros < 1e4 ? 1 : 0))} ms`;
  if (seconds < 60) return `${Number(seconds.toFixed(1))} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${two(seconds % 60)} s`;
  return `${Math.floor(seconds / 3600)} h ${two((seconds / 60) % 60)} min`;
}

/** Round times from 0 to `span`, no more than `most` steps apart. */
function ticks(span, most) {
  const decimal = [1e2, 1e3, 1e4, 1e5, 1e6].flatMap((unit) => [unit, 2 * unit, 5 * unit]);
  const clock = [1e6, 60e6, 3600e6].flatMap((unit) => [1, 2, 5, 10, 20, 30].map((n) => n * unit));
  const step = [...decimal, ...clock].find((it) => span / it <= most) ?? span / most;
  return Array.from({ length: Math.floor(span / step) + 1 }, (_, index) => index * step);
}

