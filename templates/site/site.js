// @ts-check
for (const button of document.querySelectorAll("button.copy")) {
  button.removeAttribute("hidden");
  button.addEventListener("click", async () => {
    const post = button.previousElementSibling;
    if (!post) return;
    try {
      await navigator.clipboard.writeText(post.textContent ?? "");
      button.textContent = "Copied";
    } catch {
      // Without the clipboard, as on a plain http page, the reader's own copy key still works.
      getSelection()?.selectAllChildren(post);
      button.textContent = "Selected";
    }
  });
}

// While a claim's evidence is open, the keyboard stays in it. The browser gives the focus back when it closes.
for (const popover of document.querySelectorAll(".receipt")) {
  if (!(popover instanceof HTMLElement)) continue;
  popover.addEventListener("toggle", () => {
    if (popover.matches(":popover-open")) popover.focus();
  });
  popover.addEventListener("keydown", (event) => {
    if (event.key !== "Tab") return;
    const stops = [...popover.querySelectorAll("a, button")];
    const at = stops.findIndex((stop) => stop === document.activeElement);
    const next = stops.at(event.shiftKey ? Math.max(at, 0) - 1 : (at + 1) % stops.length);
    if (next instanceof HTMLElement) next.focus();
    event.preventDefault();
  });
}
