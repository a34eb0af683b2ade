// The list of tasks with a mark for each trial, and the controls that filter it.

const PAGE_ROWS = 50;
const MAX_MARKS = 10;
const MAX_OPTIONS = 500;
const MENUS = { arm: "Arm", outcome: "Outcome", cause: "Cause", group: "Group", tool: "Tool", missed: "Scorer" };

let matches = [];

function startControls() {
  const menus = Object.entries(MENUS).map(([key, name]) => {
    const found = store.filters.filter((filter) => filter.key === key).slice(0, MAX_OPTIONS);
    found.sort((a, b) => a.label.localeCompare(b.label));
    const options = found.map(({ value, label }) => element("option", { value }, label.slice(0, 80)));
    const onchange = (event) => go(addressWith({ [key]: event.target.value }));
    const any = element("option", { value: "" }, name);
    return found.length > 0 && element("select", { name: key, ariaLabel: name, onchange }, any, options);
  });
  fill(byId("menus"), menus);
  const names = store.arms.map((arm) => element("th", { scope: "col", className: "words" }, armHead(arm)));
  const leading = ["Task", "Question"].map((name) => element("th", { scope: "col", className: "words" }, name));
  fill(byId("tasks").tHead, element("tr", {}, leading, names));
  byId("search").oninput = (event) => go(addressWith({ q: event.target.value }), { replace: true });
  byId("deep").onchange = (event) => go(addressWith({ in: event.target.checked ? "traces" : null }));
  byId("sort").onchange = (event) => go(addressWith({ sort: event.target.value }));
  byId("more").onclick = () => showMoreRows(PAGE_ROWS * 4);
}

function armHead(arm) {
  const [name, model] = arm.name.split(/@(.*)/s);
  return [swatch(arm), name, Boolean(model) && element("small", {}, model)];
}

function showControls() {
  const query = route.get("q") ?? "";
  if (byId("search").value !== query) byId("search").value = query;
  byId("deep").checked = route.get("in") === "traces";
  byId("sort").value = route.get("sort") ?? "";
  for (const menu of byId("menus").children) {
    menu.value = route.getAll(menu.name).length === 1 ? route.get(menu.name) : "";
    if (menu.selectedIndex < 0) menu.value = "";
  }
  const chips = filtersIn(route).map(chip);
  const clear = element("button", { className: "clear", onclick: () => go(TRIALS) }, "Clear all");
  fill(byId("chips"), chips, (chips.length > 0 || query !== "") && clear);
}

function chip([key, value]) {
  const label = store.filters[filterNumber(key, value)]?.label ?? `${key} ${value}`;
  const rest = new URLSearchParams([...route].filter((other) => other[0] !== key || other[1] !== value));
  const properties = { className: "chip", title: "Remove this filter", onclick: () => go(TRIALS + rest) };
  return element("button", properties, element("bdi", {}, label));
}

function showMatches(found) {
  matches = found;
  byId("status").textContent = describeMatches(matches, route);
  fill(byId("tasks").tBodies[0]);
  showMoreRows(PAGE_ROWS);
}

function showMoreRows(count) {
  const body = byId("tasks").tBodies[0];
  body.append(...matches.slice(body.rows.length, body.rows.length + count).map(taskRow));
  const rest = matches.length - body.rows.length;
  Object.assign(byId("more"), { hidden: rest === 0, textContent: `Show more (${counted(rest, "task")} to go)` });
}

function taskRow({ task, trials }) {
  const href = addressWith({ task: task.id });
  const open = (event) => event.target.closest("a") || getSelection().toString() || go(href);
  return element(
    "tr",
    { onclick: open },
    element("td", { className: "words id" }, element("a", { href, dir: "auto" }, task.id)),
    element("td", { className: "words question" }, element("div", { dir: "auto" }, task.question)),
    store.arms.map((arm) => armCell(trialsOn(task, arm), trials)),
  );
}

const trialsOn = (task, arm) => task.trials.filter((trial) => filterOf(trial, "arm").value === arm.name);
const outcomeOf = (trial) => filterOf(trial, "outcome").value;
const outcomeInWords = (trial) => filterOf(trial, "cause")?.label ?? outcomeOf(trial);

function armCell(trials, matching) {
  const marks = trials.slice(0, MAX_MARKS).map((trial) => {
    const className = matching.includes(trial) ? "trial" : "trial faint";
    const words = outcomeInWords(trial);
    const cause = trials.length === 1 && filterOf(trial, "cause") && element("small", {}, words);
    return element("span", { className, title: words, role: "img", ariaLabel: words }, outcomeMark(outcomeOf(trial)), cause);
  });
  const rest = trials.length > MAX_MARKS && element("small", {}, `+${trials.length - MAX_MARKS}`);
  return element("td", { className: "words marks" }, marks, rest);
}

/** Moves the keyboard's place to a row, listing more rows where it has to, unless that is thousands. */
function focusRow(position) {
  if (position < 0 || position >= matches.length) return;
  const rows = byId("tasks").tBodies[0].rows;
  if (position >= rows.length + PAGE_ROWS * 20) return;
  if (position >= rows.length) showMoreRows(position - rows.length + PAGE_ROWS);
  rows[position].querySelector("a").focus();
}
