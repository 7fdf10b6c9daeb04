// A button acts on the month or days that its page shows, and not on ones that were only typed.
{
  const message = document.currentScript.dataset.message;

  const changedField = (choice) => {
    const shown = choice.cloneNode(true);
    shown.reset();
    return [...choice.elements].find((field, nth) => field.value !== shown.elements[nth].value);
  };

  document.addEventListener("submit", (event) => {
    const choice = document.querySelector("#content form[method=get]:is(.month-choice, .confirm)");
    const field = choice && event.target.matches("#content [method=post]") && changedField(choice);
    if (field) {
      event.preventDefault();
      field.setCustomValidity(message);
      field.reportValidity();
      // Left invalid, it would stop the choice itself from being sent.
      choice.noValidate = true;
    }
  });
}
