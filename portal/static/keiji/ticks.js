// For a form with a list to tick. Keeps the count and the total on its button in step.
const form = document.querySelector("form[data-ticks]");
const all = document.getElementById("tick-all");
const ticks = [...document.querySelectorAll(`input[name="${form?.dataset.ticks}"]`)];
// Where a repeat must be asked for row by row, "All" means those that start ticked.
const usual = ticks.filter((tick) => form.dataset.all !== "usual" || tick.defaultChecked);

function recount() {
  const ticked = ticks.filter((tick) => tick.checked);
  const sum = ticked.reduce((yen, tick) => yen + Number(tick.dataset.yen), 0);
  document.getElementById("ticked").textContent = ticked.length;
  document.getElementById("sum")?.replaceChildren(sum.toLocaleString("en"));
  form.querySelector("button.default").disabled = ticked.length === 0;
  all.checked = usual.length > 0 && usual.every((tick) => tick.checked);
}

if (all) {
  all.addEventListener("change", () => {
    (all.checked ? usual : ticks).forEach((tick) => (tick.checked = all.checked));
  });
  form.addEventListener("change", recount);
  // Going back restores the ticks, and fires no change.
  window.addEventListener("pageshow", recount);
}

// As one field, since Django refuses a form of more than 1,000.
form?.addEventListener("formdata", ({ formData }) => {
  formData.set(form.dataset.ticks, formData.getAll(form.dataset.ticks).join(" "));
});
