// Starts the player, or says that this browser is too old for it: on the screen and to the server.
// It is in ES5, and in no module, so that the browsers it turns away can run it.

(function () {
  var REPORT_MS = 60 * 1000;

  // min() came with Chromium 79. A television's user agent often names no version, or a false one.
  function isNewEnough() {
    return window.CSS && CSS.supports("width", "min(1px, 1vw)") && window.AbortController; // compat: asked first
  }

  function startPlayer() {
    var script = document.createElement("script");
    script.type = "module";
    script.src = document.body.getAttribute("data-player");
    document.head.appendChild(script);
  }

  function report() {
    var request = new XMLHttpRequest();
    request.open("POST", "too-old");
    request.send();
  }

  if (isNewEnough()) {
    startPlayer();
  } else {
    document.getElementById("too-old").removeAttribute("hidden");
    report();
    setInterval(report, REPORT_MS);
  }
})();
