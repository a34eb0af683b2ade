// The keyboard.

function moveInList(step) {
  const row = document.activeElement.closest("#tasks tbody tr");
  focusRow(row ? row.sectionRowIndex + step : 0);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const move = byId("task").open ? stepTask : moveInList;
  const search = byId("search");
  let actions = { j: () => move(1), k: () => move(-1), "/": () => search.focus() };
  if (event.target === search) actions = { Enter: () => focusRow(0), ArrowDown: () => focusRow(0) };
  else if (event.target.matches("select")) actions = {};
  else if (event.target.closest("#tasks")) Object.assign(actions, { ArrowDown: actions.j, ArrowUp: actions.k });
  else if (byId("task").open) actions.Escape = closeTask;
  if (Object.hasOwn(actions, event.key)) {
    event.preventDefault();
    actions[event.key]();
  }
}
