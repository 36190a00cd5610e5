// Axe's slowest rule, contrast. It reads only the texts with a look that it has not passed on an earlier page.
// Gives the violations, and the looks and texts that need no second reading.
async ([exclude, known]) => {
  document.getAnimations().forEach((animation) => animation.finish());
  const behind = (element) => {
    if (!element) return "";
    const { backgroundColor, backgroundImage, opacity, filter, position } = getComputedStyle(element);
    const layer = [backgroundColor, backgroundImage, opacity, filter, position].join();
    const isClear = layer === "rgba(0, 0, 0, 0),none,1,none,static";
    return behind(element.parentElement) + (isClear ? "" : `${layer};`);
  };
  const look = (element) => {
    const { color, fill, fontSize, fontWeight, textShadow } = getComputedStyle(element);
    return [element.localName, color, fill, fontSize, fontWeight, textShadow, behind(element)].join();
  };
  const ownText = (element) =>
    element.matches("input, select, textarea")
      ? `${element.type} ${element.disabled}`
      : [...element.childNodes].map((node) => (node instanceof Text ? node.data.trim().replaceAll("\n", " ") : "")).join("");

  // Axe gives no verdict on some texts, such as a lone digit. Those are known by their look and their words.
  const settled = new Set(known.split("\n"));
  const unread = [...document.body.querySelectorAll("*")]
    .filter((element) => ownText(element) && element.checkVisibility() && !element.closest(exclude.join()))
    .map((element) => ({ element, look: look(element), text: ownText(element) }))
    .filter(({ look, text }) => !settled.has(look) && !settled.has(`${look}: ${text}`));
  if (!unread.length) return [[], []];

  const options = { runOnly: ["color-contrast"], preload: false, elementRef: true };
  const { passes, violations } = await axe.run({ include: unread.map(({ element }) => element), exclude }, options);
  const [passed, failed] = [passes, violations].map((rules) => rules.flatMap(({ nodes }) => nodes));
  const looks = new Set(passed.map(({ element }) => look(element)));
  const texts = unread.filter(({ look }) => !looks.has(look)).map(({ look, text }) => `${look}: ${text}`);
  const faults = failed.slice(0, 3).map(({ target, any }) => `color-contrast: ${target} ${any[0]?.message ?? ""}`);
  return [faults, faults.length ? [] : [...looks, ...texts]];
}
