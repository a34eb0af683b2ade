// The address holds all of the page's state, such as #trials?arm=mcp&outcome=wrong&task=7.

const TRIALS = "#trials?";

/** Null where the address only names a section. */
const routeOf = (hash) => (hash.startsWith(TRIALS) ? new URLSearchParams(hash.slice(TRIALS.length)) : null);

let route = routeOf(location.hash) ?? new URLSearchParams();

/** The present address with some keys changed. Null or an empty text removes one. */
function addressWith(changes) {
  const changed = new URLSearchParams(route);
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === "") changed.delete(key);
    else changed.set(key, value);
  }
  return TRIALS + changed;
}

function go(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  route = routeOf(address);
  return render();
}
