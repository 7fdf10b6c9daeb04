// Keeps the count and the total on the issue button in step with the ticks.
const form = document.getElementById("issuing");
const all = document.getElementById("tick-all");
const ticks = [...document.querySelectorAll("input[name=invoice]")];

function recount() {
  const ticked = ticks.filter((tick) => tick.checked);
  const sum = ticked.reduce((yen, tick) => yen + Number(tick.dataset.yen), 0);
  document.getElementById("ticked").textContent = ticked.length;
  document.getElementById("sum").textContent = sum.toLocaleString("en");
  all.checked = ticked.length === ticks.length;
}

if (all) {
  all.addEventListener("change", () => ticks.forEach((tick) => (tick.checked = all.checked)));
  form.addEventListener("change", recount);
  // Going back restores the ticks, and fires no change.
  window.addEventListener("pageshow", recount);
}
