// The sale page: filters the list, keeps the total in step, and asks what is free in the period.
{
  const form = document.getElementById("sale");
  const field = (name) => form.elements[name];
  const byId = (id) => document.getElementById(id);
  const yen = (amount) => (amount === null ? "-" : `¥${amount.toLocaleString("en")}`);
  const fold = (text) => text.normalize("NFKC").toLowerCase();
  const rows = [...form.querySelectorAll("tr[data-name]")].map((row) => ({
    row,
    tick: row.querySelector("input"),
  }));
  let places = JSON.parse(byId("facts").textContent);
  let asked = null;

  const filter = () => {
    const [prefecture, kind] = [byId("prefecture").value, byId("kind").value];
    const matches = matcherOf(byId("words").value);
    for (const { row, tick } of rows) {
      const fits =
        (!prefecture || row.dataset.prefectures.split(" ").includes(prefecture)) &&
        (!kind || row.dataset.kinds.split(" ").includes(kind)) &&
        matches(row.dataset.name);
      // What is being sold never goes out of sight.
      row.hidden = !fits && !tick.checked;
    }
  };

  const recount = () => {
    const per = field("priced").value;
    const known = rows.filter(({ tick }) => places[tick.value]);
    const ticked = known.filter(({ tick }) => tick.checked).map(({ tick }) => tick.value);
    const looped = new Set(ticked.flatMap((key) => places[key].schools));
    for (const { row, tick } of known) {
      const place = places[tick.value];
      row.querySelector(".free").textContent = place.free ?? "-";
      row.querySelector(".price").textContent = yen(place[per]);
      row.querySelector(".remark").textContent = looped.has(tick.value) ? form.dataset.looped : place.remark;
      tick.disabled = looped.has(tick.value);
    }
    const sold = ticked.filter((key) => !looped.has(key));
    const prices = sold.map((key) => places[key][per]);
    const total = prices.includes(null) ? null : prices.reduce((sum, each) => sum + each, 0);
    const loose = sold.filter((key) => !places[key].schools.length);
    const typed = field("price").value.trim();
    const digits = fold(typed).replace(/[,¥円\s]/g, "");
    byId("school-count").textContent = looped.size + loose.length;
    byId("list-total").textContent = yen(total);
    byId("total").textContent = !typed ? yen(total) : /^\d+$/.test(digits) ? yen(Number(digits)) : typed;
    byId("per").textContent = field("priced").selectedOptions[0].text;
    field("price").placeholder = total?.toLocaleString("en") ?? "";
    field("seen_yen").value = total ?? "";
  };

  const ask = async ({ withTerms = false } = {}) => {
    const names = ["starts_on", "ends_on", "seconds", "advertiser"].filter(field);
    const query = new URLSearchParams(location.search);
    names.forEach((name) => query.set(name, field(name).value));
    if (field("through_agency")?.checked) query.set("through_agency", "on");
    if (`${query}` === asked) return;
    asked = `${query}`;
    const answer = await fetch(`${form.dataset.room}?${query}`)
      .then((response) => response.json())
      .catch(() => null);
    if (`${query}` !== asked) return;
    byId("stale").hidden = Boolean(answer?.places);
    if (!answer) return void (asked = null);
    if (field("advertiser")) {
      byId("recipients").textContent = answer.recipients;
      byId("agency").hidden = !answer.agency;
      byId("agency").querySelector("span").textContent = answer.agency;
    }
    if (withTerms) Object.entries(answer.terms).forEach(([name, value]) => (field(name).value = value));
    places = answer.places ?? places;
    recount();
  };

  byId("tick-shown").addEventListener("click", () => {
    const shown = rows.filter(({ row, tick }) => !row.hidden && row.dataset.school && !tick.disabled);
    const on = shown.some(({ tick }) => !tick.checked);
    shown.forEach(({ tick }) => (tick.checked = on));
    recount();
  });
  byId("filters").addEventListener("input", filter);
  form.addEventListener("input", recount);
  // The admin's calendar sets a day without an event, and then focuses the field.
  for (const event of ["change", "focusin"]) byId("slot").addEventListener(event, () => ask());
  field("through_agency")?.addEventListener("change", () => ask());
  django.jQuery(field("advertiser")).on("change", () => ask({ withTerms: true }));
  // Enter would press the first button, and mail a quote that is half filled in.
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
  });
  window.addEventListener("pageshow", () => {
    recount();
    ask();
  });
}
