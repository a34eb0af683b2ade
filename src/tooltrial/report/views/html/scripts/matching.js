// Finds the trials that an address asks for. Which filters a trial passes was settled in filters.py.

const NOT_FILTERS = ["q", "in", "sort", "task"];
const CALL_FILTERS = ["calls", "tool", "tool_failed", "server", "server_failed"];

const filtersIn = (params) => [...params].filter(([key]) => !NOT_FILTERS.includes(key));

function holdsText(value, text) {
  if (typeof value === "string") return value.toLowerCase().includes(text);
  return typeof value === "object" && value !== null && Object.values(value).some((inner) => holdsText(inner, text));
}

/** A trial must pass every filter, but may be of any of the arms. */
function passesFilters(params) {
  const numbers = (wanted) => wanted.map(([key, value]) => filterNumber(key, value));
  const arms = numbers(filtersIn(params).filter(([key]) => key === "arm"));
  const others = numbers(filtersIn(params).filter(([key]) => key !== "arm"));
  return (task, trial) =>
    (!arms.length || arms.some((number) => trial.filters.includes(number))) &&
    others.every((number) => trial.filters.includes(number) || task.filters.includes(number));
}

/** Each task that has matching trials, with those. Null where a newer search has overtaken this one. */
async function findMatches(params, isStale) {
  const [passes, text] = [passesFilters(params), (params.get("q") ?? "").trim().toLowerCase()];
  const matches = [];
  for (const task of store.tasks) {
    let trials = task.trials.filter((trial) => passes(task, trial));
    if (trials.length && text && !holdsText([task.id, task.question], text)) {
      trials = params.get("in") === "traces" ? await withTextInTrace(task, trials, text) : [];
      if (isStale()) return null;
    }
    if (trials.length) matches.push({ task, trials });
  }
  return sorted(matches, params.get("sort"));
}

async function withTextInTrace(task, trials, text) {
  const { trials: traces, ...ofTask } = await traceOf(task);
  if (holdsText(ofTask, text)) return trials;
  return trials.filter((trial) => holdsText(traces[task.trials.indexOf(trial)], text));
}

function sorted(matches, amount) {
  if (!["latency", "tokens", "cost"].includes(amount)) return matches;
  for (const match of matches) match.most = match.trials.reduce((most, trial) => Math.max(most, trial[amount] ?? -1), -1);
  return matches.sort((a, b) => b.most - a.most);
}

/** Such as "12 trials in 9 tasks, with 15 calls". */
function describeMatches(matches, params) {
  const trials = matches.flatMap((match) => match.trials);
  const found = `${counted(trials.length, "trial")} in ${counted(matches.length, "task")}`;
  const onCalls = filtersIn(params).filter(([key]) => CALL_FILTERS.includes(key));
  if (onCalls.length !== 1) return found;
  const wanted = filterNumber(...onCalls[0]);
  const calls = trials.reduce((sum, trial) => sum + trial.filters.filter((number) => number === wanted).length, 0);
  return `${found}, ${counted(calls, "call")}`;
}
