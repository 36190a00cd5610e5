"use strict";
// Try it leaves the page in place, so that the editor keeps its cursor and what can be undone.
const form = document.querySelector("#stream");
const outcome = document.querySelector("#outcome");
let latest = 0;

async function tryIt(event) {
  event.preventDefault();
  const attempt = ++latest;
  outcome.ariaBusy = "true";
  const html = await fetch(location.pathname, { method: "POST", body: new FormData(form) })
    .then((response) => response.text())
    .catch(() => "");
  if (attempt !== latest) return;
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("#outcome");
  const failure = Object.assign(document.createElement("p"), {
    className: "note bad",
    textContent: "The server did not try it. You may have been signed out, or have pasted too much.",
  });
  outcome.replaceChildren(...(fresh?.childNodes ?? [failure]));
  outcome.ariaBusy = null;
  outcome.firstElementChild.scrollIntoView({ block: "nearest" });
}

for (const button of form.querySelectorAll("[name=try]")) button.addEventListener("click", tryIt);
// What is typed here is no unsaved change.
document.querySelector("#trial").addEventListener("input", (event) => event.stopPropagation());
