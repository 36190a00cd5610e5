"use strict";
window.addEventListener("load", () => {
  const form = document.getElementById("namespace");
  const editor = form.querySelector(".django-ace-widget").editor;

  for (const link of form.querySelectorAll("[data-line]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      editor.gotoLine(Number(link.dataset.line), 0, false);
      editor.focus();
    });
  }

  let unsaved = "unsaved" in form.dataset;
  editor.on("change", () => (unsaved = true));
  form.addEventListener("submit", () => (unsaved = false));
  window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
});
