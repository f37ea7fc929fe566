// Inside one map, and inside one reducer. The charts' bars choose which.

/** For each attempt: what shows it, and brings the reader there. */
const openers = new Map();
const openTask = (attempt) => openers.get(attempt)();

function taskFacts(attempt) {
  const spent = [
    attempt.waited > 0 && `${time(attempt.waited)} while maps still ran`,
    attempt.in_scripts > 0 && `${time(attempt.in_scripts)} waiting for scripts`,
  ];
  const rows = [
    ["Outcome", `${capitalised(outcomeOf(attempt))}, from ${time(attempt.start)} into the job`],
    ["Phases", phaseTimes(attempt)],
    ["Of its time", spent.filter(Boolean).join(", ")],
    ["Input", attempt.input],
    ["Records", recordsOf(attempt)],
  ];
  const row = ([name, value]) => value && [html("dt", {}, name), html("dd", {}, value)];
  return html("dl", { class: "pairs" }, rows.map(row));
}

/** A section that shows one attempt of a side at a time. */
function taskSection({ noun, attempts }) {
  const body = html("div", {});
  const show = (index) => {
    const attempt = attempts[(menu.selectedIndex = index)];
    const error = attempt.error && attempt.error !== job.failure && message(attempt.error);
    refill(body, taskFacts(attempt), error, isMap(attempt) && ring(attempt), merges(attempt));
  };
  const option = (attempt) => html("option", {}, `${attempt.name} · ${attempt.ending === "Succeeded" ? time(took(attempt)) : attempt.ending.toLowerCase()}`);
  const menu = html("select", { "aria-label": `The ${noun} to look inside`, change: () => show(menu.selectedIndex) }, attempts.map(option));
  const whole = section(noun, `Inside a ${noun}`, menu, body);
  attempts.forEach((attempt, index) => openers.set(attempt, () => {
    show(index);
    menu.focus({ preventScroll: true });
    whole.scrollIntoView();
  }));
  // At first, the attempt that failed the job, or else the one with the most to see.
  const steps = (attempt) => (attempt.spills?.length ?? 0) + (attempt.merges?.length ?? 0);
  const failed = hasFailed && attempts.find((attempt) => attempt.error && job.failure.includes(attempt.name));
  show(attempts.indexOf(failed || greatest(attempts, (attempt) => steps(attempt) + busy(attempt) / (job.elapsed + 1))));
  return whole;
}

