// A page can come back between the two clicks of a double click, with the next row's button under
// the pointer. The browser goes on counting across pages, so the second click is known.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && event.target.closest("button, input")?.type === "submit") {
      event.preventDefault();
    }
  },
  true,
);
