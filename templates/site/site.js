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
