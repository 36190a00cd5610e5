"use strict";
window.addEventListener("load", () => {
  const form = document.getElementById("definition");
  const editorOf = (name) => form.querySelector(`#panel-${name} .django-ace-widget`).editor;
  const tabs = [...form.querySelectorAll("[role=tab]")];

  form.addEventListener("click", (event) => {
    const { tab: name, line } = event.target.closest("[data-tab]")?.dataset ?? {};
    if (!name) return;
    event.preventDefault();
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", tab.dataset.tab === name);
      document.getElementById(`panel-${tab.dataset.tab}`).hidden = tab.dataset.tab !== name;
    }
    form.elements.tab.value = name;
    const editor = editorOf(name);
    editor.resize(true);
    if (line) {
      editor.gotoLine(Number(line), 0, false);
      editor.focus();
    }
  });

  let unsaved = "unsaved" in form.dataset;
  for (const tab of tabs) editorOf(tab.dataset.tab).on("change", () => (unsaved = true));
  window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
  form.addEventListener("submit", () => (unsaved = false));
});
