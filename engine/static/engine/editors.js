"use strict";
// django-ace makes its editors on "load". Its script comes before this one, so they exist by now.
window.addEventListener("load", () => {
  const page = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");

  for (const widget of document.querySelectorAll(".django-ace-widget")) {
    const editor = widget.editor;
    const textarea = widget.nextElementSibling;

    const followTheme = () => {
      const dark = page.dataset.theme === "dark" || (page.dataset.theme !== "light" && prefersDark.matches);
      editor.setTheme(dark ? "ace/theme/cloud_editor_dark" : "ace/theme/cloud_editor");
    };
    followTheme();
    prefersDark.addEventListener("change", followTheme);
    new MutationObserver(followTheme).observe(page, { attributeFilter: ["data-theme"] });

    editor.setOptions({
      enableKeyboardAccessibility: true,
      fontSize: 13,
      highlightActiveLine: !textarea.readOnly,
      highlightGutterLine: !textarea.readOnly,
      placeholder: textarea.placeholder,
      textInputAriaLabel: textarea.labels[0]?.textContent ?? "XML",
    });

    const mistakes = JSON.parse(textarea.dataset.mistakes ?? "[]");
    const lastRow = editor.session.getLength() - 1;
    editor.session.setAnnotations(
      mistakes.map(([line, text]) => ({ row: Math.min(line - 1, lastRow), text, type: "error" })),
    );
    if (mistakes.length) {
      editor.resize(true);
      editor.gotoLine(mistakes[0][0], 0, false);
    }
  }
});
