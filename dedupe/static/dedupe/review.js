// The review page's keys. Decisions are posted one after another, so an operator need not wait between keys.
"use strict";
{
  const form = document.getElementById("review");
  const address = form.getAttribute("action"); // The buttons named "action" hide the property.
  const refusal = document.getElementById("refusal");
  const hits = [...form.querySelectorAll(".hit")];
  const note = form.elements.note;
  const finishButton = form.querySelector("[value=finish]");
  const waiting = [];
  let current;
  let halted = false; // After a refusal, a key that was meant for the next hit must not overwrite this one.
  let turning = false; // Keys do nothing until the next page shows, since nobody has seen its hits.

  function select(hit) {
    current?.removeAttribute("aria-current");
    current = hit;
    hit?.setAttribute("aria-current", "true");
  }

  function goTo(hit) {
    select(hit);
    hit?.focus({ preventScroll: true });
    hit?.scrollIntoView({ block: "nearest" });
  }

  function move(step, event) {
    halted = false;
    const hit = hits[(current ? hits.indexOf(current) : hits.length) + step];
    if (hit) goTo(hit);
    else if (!event.repeat) turnPage(step);
  }

  function turnPage(step) {
    const link = form.querySelector(step > 0 ? "[rel=next]" : "[rel=prev]");
    if (!link) return;
    turning = true;
    enqueue(() => location.assign(link.href + (step > 0 ? "#first" : "#last")));
  }

  async function enqueue(job) {
    if (waiting.push(job) > 1) return;
    try {
      for (; waiting.length; waiting.shift()) await waiting[0]();
    } catch (error) {
      // What was typed ahead is dropped: it was meant for a page that has turned out to be wrong.
      waiting.length = 0;
      halted = true;
      turning = false;
      refusal.textContent = `${error.message} Until you move with j or k, d and n are ignored.`;
      refusal.hidden = false;
    }
  }

  // A note belongs to the decision that follows it, however long that waits to be posted.
  function takeNote() {
    const text = note.value;
    note.value = "";
    return text;
  }

  async function post(action, why) {
    const body = new FormData(form);
    body.set("action", action);
    body.set("note", why);
    const news = await fetch(address, { method: "POST", body, headers: { Accept: "application/json" } })
      .then((response) => response.json())
      .catch(() => null);
    if (!news || news.refusal) note.value ||= why;
    if (!news) throw new Error("That decision may not have been saved. Load the page again to see.");
    if (news.over) await leave();
    drafts.keep(); // The note has been saved, so it is a draft no more.
    refusal.hidden = true;
    halted = false;
    // Only one's own decisions are added, so that Finish notices anyone else's.
    form.elements.seen.value = Number(form.elements.seen.value) + news.decided;
    for (const count of document.querySelectorAll("[data-count]")) {
      count.textContent = news.tally[count.dataset.count].toLocaleString("en");
    }
    if (finishButton) Object.assign(finishButton, { disabled: Boolean(news.hindrance), title: news.hindrance });
    return news;
  }

  const leave = () => new Promise(() => location.replace(address));

  function decide(hit, decision) {
    const action = `${decision} ${hit?.dataset.number}`;
    if (!hit?.querySelector(`[value="${action}"]`)) return;
    goTo(hits[hits.indexOf(hit) + 1]); // After the last, none is current, so that one key too many overwrites nothing.
    const why = takeNote();
    enqueue(async () => {
      if (!hit.querySelector(".answers")) return; // An earlier key has decided it for good.
      const news = await post(action, why);
      hit.querySelector("header").innerHTML = news.heading ?? "";
      if (news.refusal) {
        goTo(hit);
        throw new Error(news.refusal);
      }
    });
  }

  function decideByKey(decision, event) {
    if (event.repeat || halted || !current) return;
    decide(current, decision);
    if (!current) turnPage(1);
  }

  // It waits for the decisions that were typed before it, so the page that asks first counts them all.
  function finish() {
    if (!finishButton.disabled) return submit("finish");
    Object.assign(refusal, { textContent: finishButton.title, hidden: false });
  }

  function nextUnit() {
    turning = true;
    enqueue(() => location.assign(document.getElementById("next-unit").href));
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const action = event.submitter.value;
    const [decision] = action.split(" ");
    const hit = event.submitter.closest(".hit");
    if (hit) decide(hit, decision);
    else enqueue(action === "finish" ? finish : () => submit(action));
  });

  function submit(value) {
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "action", value }));
    return new Promise(() => form.submit());
  }

  const keys = {
    j: (event) => move(1, event),
    k: (event) => move(-1, event),
    d: (event) => decideByKey("dup", event),
    n: (event) => decideByKey("nodup", event),
    x: () => current?.querySelector("[name=ticked]")?.click(),
    w: () => note?.focus(),
    f: (event) => finishButton && !event.repeat && enqueue(finish),
    u: (event) => event.repeat || nextUnit(),
  };
  Object.assign(keys, { arrowdown: keys.j, arrowup: keys.k });

  document.addEventListener("keydown", (event) => {
    const act = keys[event.key?.toLowerCase()];
    const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
    if (!act || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!turning) act(event);
  });

  note?.addEventListener("keydown", (event) => {
    if (!["Enter", "Escape"].includes(event.key) || event.isComposing) return;
    event.preventDefault();
    if (event.key === "Escape") note.value = "";
    note.blur();
    goTo(current);
  });
  form.addEventListener("focusin", (event) => select(event.target.closest(".hit") ?? current));
  document.getElementById("tick-all")?.addEventListener("change", (event) => {
    for (const box of form.querySelectorAll("[name=ticked]")) box.checked = event.target.checked;
  });
  // A page that the Back button restores may have stopped in the middle of a job.
  window.addEventListener("pageshow", (event) => event.persisted && leave());

  const turnedTo = { "#first": hits[0], "#last": hits.at(-1) }[location.hash] ?? hits.find((hit) => `#${hit.id}` === location.hash);
  const start = turnedTo ?? form.querySelector(".hit:has(.badge.caution)") ?? hits[0];
  if (location.hash) history.replaceState(null, "", address); // Or `leave` would not load the page again.
  if (start === hits[0] || document.querySelector(".messagelist .error")) select(start);
  else goTo(start);
}
