document.title = `${jobTitle} · overhand report`;
fill(document.body, {}, [
  heading(),
  html("main", {},
    notices(), timeSplit(), checks(), timeline(), sides.map(taskSection),
    html("div", { class: "pair" }, partitions(), keys()), bytes(), facts()),
  tip,
]);
