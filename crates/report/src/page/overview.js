// The parts of the page that are text and tables.

const jobTitle = job.name ?? job.output.split("/").filter(Boolean).pop() ?? job.id;

function heading() {
  const [tone, ending] = job.failure === null ? ["good", "Succeeded"] : ["bad", "Failed"];
  const started = new Date(job.started).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "long" });
  const failures = job.maps.failed_attempts + job.reduces.failed_attempts;
  const figures = [
    ["Time", time(job.elapsed)],
    ["Read", size(job.bytes.read)],
    ["Written", size(job.bytes.written)],
    ["Maps", count(job.maps.tasks)],
    ["Reducers", count(job.reduces.tasks)],
    failures ? ["Failed attempts", count(failures)] : ["Spills", count(counter("Spills"))],
  ];
  const figure = ([name, value]) => html("div", {}, html("dt", { class: "soft" }, name), html("dd", {}, value));
  return html("header", {},
    html("div", { class: "row" }, html("h1", {}, jobTitle), html("span", { class: `pill ${tone}` }, ending)),
    soft(`overhand ${job.id} · ${started} · ${job.output}`),
    html("dl", { class: "figures" }, figures.map(figure)));
}

function notices() {
  const notice = (kind, title, ...body) => html("section", { class: `notice ${kind}` }, html("h2", {}, title), body);
  const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));
  const finding = ({ title, evidence, advice }) =>
    notice("warn finding", title, html("p", {}, evidence), html("p", {}, html("b", {}, "Try: "), withCode(advice)));
  const retried = job.failure === null && job.attempts.find((attempt) => attempt.error);
  return [
    job.failure !== null && notice("bad", "Why it failed", html("pre", {}, job.failure)),
    job.findings.map(finding),
    job.failure === null && !job.findings.length &&
      notice("good", "No findings", soft("No hot key, useless combiner, extra merge pass, lone gzip file or slow script.")),
    retried && notice("warn", "A task failed, and was run again", html("pre", {}, retried.error)),
    job.warnings.length > 0 && notice("warn", "Warnings", job.warnings.map((text) => html("p", {}, text))),
  ];
}

function flow() {
  const most = Math.max(1, ...steps.map((step) => step.bytes));
  const row = ({ name, bytes, on_disk: isOnDisk, note }) => html("tr", {},
    html("td", { class: "tight" }, name[0].toUpperCase() + name.slice(1)),
    html("td", { class: "tight number" }, html("b", {}, size(bytes))),
    html("td", {}, meter(bytes / most, isOnDisk ? "disk" : "map")),
    html("td", { class: "soft" }, note));
  const aside = job.failure === null ? legend([["disk", "written to scratch"]]) : soft("up to the failure");
  return section("bytes", "Where the bytes went", aside, html("table", { class: "flow" }, steps.map(row)));
}

function facts() {
  const groups = new Map();
  for (const { group, name, value } of job.counters) {
    groups.set(group, [...(groups.get(group) ?? []), [name, count(value)]]);
  }
  const row = ([name, value]) => html("tr", {}, html("td", {}, name), html("td", { class: "number" }, value));
  const table = ([title, rows]) =>
    rows.length > 0 && html("div", {}, html("h3", {}, title), html("table", { class: "facts" }, rows.map(row)));
  const tables = [...groups, ["Settings", Object.entries(job.settings)]].map(table);
  return html("section", { id: "counters" }, html("details", {},
    html("summary", {}, html("h2", {}, "Counters and settings")), html("div", { class: "columns" }, tables)));
}

