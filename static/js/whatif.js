// Moving the cursor renders the pane again, which must not undo what was typed into it.
document.addEventListener("input", (event) => event.target.closest("[data-keep]")?.setAttribute("data-typed", ""));
Idiomorph.defaults.callbacks.beforeNodeMorphed = (node) => !node.hasAttribute?.("data-typed");
