// Sends the chosen files one at a time, then the form with what Keiji said of each.
const form = document.getElementById("many-files");
const chosen = document.getElementById("chosen");
const sending = document.getElementById("sending");
const button = form.querySelector("button");
const { mostFiles, mostBytes, tooMany, tooLarge, proxyRefused } = form.dataset;

/** A file with no answer is listed as not having arrived, and stops no other. */
async function send(file) {
  if (file.size > Number(mostBytes)) return { upload_problem: tooLarge };
  const body = new FormData();
  body.set("upload", file);
  const headers = { "X-CSRFToken": form.elements.csrfmiddlewaretoken.value };
  try {
    const response = await fetch(form.action, { method: "POST", body, headers });
    return response.status === 413 ? { upload_problem: proxyRefused } : await response.json();
  } catch (error) {
    console.warn(file.name, error);
    return {};
  }
}

function showProgress(value, max) {
  Object.assign(sending.querySelector("progress"), { max, value });
  sending.querySelector("output").textContent = `${value} / ${max}`;
}

function setBusy(isBusy) {
  button.disabled = chosen.disabled = isBusy;
  sending.hidden = !isBusy;
}

chosen.addEventListener("change", () => {
  chosen.setCustomValidity(chosen.files.length > Number(mostFiles) ? tooMany : "");
  chosen.reportValidity();
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [files, answers] = [[...chosen.files], []];
  // Of two that are the same, the first is kept: 見学会 and not 見学会 - コピー.
  const stem = (file) => file.name.replace(/\.\w+$/, "");
  files.sort((one, other) => stem(one).localeCompare(stem(other), "ja", { numeric: true }));
  setBusy(true);
  for (const file of files) {
    showProgress(answers.length, files.length);
    answers.push({ name: file.name, ...(await send(file)) });
  }
  form.elements.files.value = JSON.stringify(answers);
  form.submit();
});

// Going back may restore the page as it was left.
window.addEventListener("pageshow", () => setBusy(false));
