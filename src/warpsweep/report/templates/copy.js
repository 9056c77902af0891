// Adds buttons that copy a point's command. Without it, the text can be selected.

addEventListener("click", async (event) => {
  const button = event.target.closest("button.copy");
  if (!button) return;
  const command = button.parentNode.querySelector("pre");
  getSelection().selectAllChildren(command);
  // Outside a secure context there is no clipboard object.
  await (navigator.clipboard?.writeText(command.textContent) ?? document.execCommand("copy"));
  button.textContent = "Copied";
});
for (const button of document.querySelectorAll("button.copy")) button.hidden = false;
