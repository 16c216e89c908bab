// The page works without this: the buttons appear only where a browser can copy.
for (const button of navigator.clipboard ? document.querySelectorAll("button.copy") : []) {
  const code = button.nextElementSibling;
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy"), 2000);
    } catch {
      // The clipboard still has something else, which must not be pasted in its place.
      button.textContent = "Copy failed. The text is selected, so copy it yourself";
      getSelection().selectAllChildren(code);
    }
  });
}

// A time's field also takes words such as "yesterday", so the date picker stands beside it.
for (const picker of document.querySelectorAll("input.pick")) {
  picker.hidden = false;
  picker.addEventListener("change", () => (picker.previousElementSibling.value = picker.value));
}
