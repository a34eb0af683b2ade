// Starts the page, and keeps it in step with its address.

let renders = 0;
let listedAddress = null;

async function render() {
  const own = ++renders;
  const isStale = () => own !== renders;
  const address = addressWith({ task: null });
  byId("trials").ariaBusy = true;
  if (address !== listedAddress) {
    listedAddress = null;
    showControls();
    byId("status").textContent = "Searching…";
    const found = await findMatches(route, isStale);
    if (isStale()) return;
    showMatches(found);
    listedAddress = address;
  }
  await showTask(route.get("task"), isStale);
  if (!isStale()) byId("trials").ariaBusy = false;
}

function showList() {
  byId("trials").scrollIntoView();
  byId("trials").focus({ preventScroll: true });
}

function onClick(event) {
  const address = event.target.closest("a")?.getAttribute("href");
  if (!address?.startsWith(TRIALS) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const isFigure = !event.target.closest("#tasks");
  go(address);
  if (isFigure) showList();
}

function onAddressChange() {
  route = routeOf(location.hash) ?? routeOf(location.hash ? addressWith({ task: null }) : TRIALS);
  render();
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.style.colorScheme ? root.style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.style.colorScheme = isDark ? "light" : "dark";
}

async function start() {
  byId("theme").onclick = switchTheme;
  startCharts();
  await loadStore();
  startControls();
  byId("close").onclick = closeTask;
  byId("task").oncancel = closeTask;
  byId("previous").onclick = () => stepTask(-1);
  byId("next").onclick = () => stepTask(1);
  addEventListener("click", onClick);
  addEventListener("keydown", onKey);
  addEventListener("hashchange", onAddressChange);
  route = routeOf(location.hash) ?? route;
  if (routeOf(location.hash)) showList();
  await render();
}

start().catch((error) => {
  notify(`The trials could not be unpacked: ${error.message}`);
  throw error;
});
