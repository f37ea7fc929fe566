// The parts of the page that are text and tables.

const outputName = job.output.split("/").filter(Boolean).pop() ?? job.id;
// In a pipeline, the job's name is that of the last step.
const jobTitle = (pipeline.length ? null : job.name) ?? outputName;
const hasFailed = job.failure !== null;

function heading() {
  const [tone, ending] = hasFailed ? ["bad", "Failed"] : ["good", "Succeeded"];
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
    pipeline.length > 0 && [failure(), steps()],
    html("dl", { class: "figures" }, figures.map(figure)));
}

function steps() {
  const ran = (step) => (step.reused ? 0 : step.elapsed);
  const whole = Math.max(1, sum(pipeline, ran));
  const row = (step, index) => {
    const isFailed = hasFailed && index === pipeline.length - 1;
    const records = `${counted(step.records_read, "record")} in, ${count(step.records_written)} out`;
    const tasks = `${counted(step.maps, "map")}, ${counted(step.reducers, "reducer")}`;
    return {
      name: step.name ? `${index + 1}. ${step.name}` : `Step ${index + 1}`,
      amount: step.reused ? "reused" : time(step.elapsed),
      bar: meter(ran(step) / whole, isFailed ? "bad" : "map", sum(pipeline.slice(0, index), ran) / whole),
      note: [
        `${isFailed ? "Failed" : records}; ${tasks}`,
        step.findings.map((title) => html("b", { class: "flag" }, title)),
      ],
    };
  };
  return [
    section("steps", "Steps", soft(`${time(whole)} in all`),
      html("div", { class: "scroll", tabindex: 0 }, amounts(pipeline.map(row)))),
    html("h2", { class: "divider" }, `The rest of this page is about step ${pipeline.length}`),
  ];
}

const notice = (kind, title, ...body) => html("section", { class: `notice ${kind}` }, html("h2", {}, title), body);

const failure = () => hasFailed && notice("bad failure", "Why it failed", message(job.failure));

function notices() {
  const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));
  const finding = ({ title, evidence, advice }) => notice("warn finding", title,
    html("p", {}, evidence), html("p", {}, html("b", {}, "Try: "), withCode(advice)), aboutHidden(evidence));
  const retried = !hasFailed && job.attempts.find((attempt) => attempt.error);
  return [
    !pipeline.length && failure(),
    job.findings.map(finding),
    retried && notice("warn retried", `${retried.name} failed, and its task was run again`, message(retried.error)),
    job.warnings.length > 0 &&
      notice("warn", "Warnings", job.warnings.map((text) => html("p", {}, text)), aboutHidden(job.warnings)),
  ];
}

function checks() {
  if (!job.checks.length) return null;
  const row = ({ subject, result }) => [html("dt", {}, subject), html("dd", {}, result)];
  return section("checks", job.findings.length ? "Also checked" : "What was checked", null,
    html("dl", { class: "pairs" }, job.checks.map(row)));
}

function timeSplit() {
  if (!job.time.length) return null;
  const tones = { script: "merge", engine: "map", waiting: "stopped" };
  const row = ({ spender, name, time: spent, note }) => ({
    name, note, "data-spender": spender,
    amount: time(spent),
    bar: meter(spent / Math.max(1, job.elapsed), tones[spender]),
  });
  return section("time", "Where the time went", soft(`of the job's ${time(job.elapsed)}`), amounts(job.time.map(row)));
}

function bytes() {
  const most = Math.max(1, ...flow.map((step) => step.bytes));
  const row = ({ name, bytes: amount, on_disk: isOnDisk, note }) =>
    ({ name: capitalised(name), amount: size(amount), bar: meter(amount / most, isOnDisk ? "disk" : "map"), note });
  const reused = counter("Reused map tasks") + counter("Reused reduce tasks");
  return section("bytes", "Where the bytes went",
    legend([["map", "passed on"], flow.some((step) => step.on_disk) && ["disk", "written to scratch"]]),
    caution(hasFailed && "Only the tasks that finished are counted."),
    caution(reused > 0 && `What ${counted(reused, "reused task")} wrote to scratch in an earlier run is not measured.`),
    amounts(flow.map(row)));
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
    html("summary", {}, html("h2", {}, "Counters and settings")), html("div", { class: "columns" }, tables),
    aboutHidden(job.counters.map(({ group, name }) => group + name))));
}

