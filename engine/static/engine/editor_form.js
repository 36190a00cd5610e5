"use strict";
window.addEventListener("load", () => {
  const form = document.querySelector(".profile-form, #namespace, #stream");
  if (!form) return;
  const editor = form.querySelector(".django-ace-widget")?.editor;

  for (const link of form.querySelectorAll("[data-line]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      editor.gotoLine(Number(link.dataset.line), 0, false);
      editor.focus();
    });
  }

  // One click on a link, such as a tab, would lose what was typed.
  let unsaved = "unsaved" in form.dataset;
  editor?.on("change", () => (unsaved = true));
  form.addEventListener("input", () => (unsaved = true));
  form.querySelector(".closelink")?.addEventListener("click", () => (unsaved = false));
  window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
  form.addEventListener("submit", () => (unsaved = false));
});
