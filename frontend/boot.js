import load, * as wasm from "bindings.js";

// Every page works without the WASM, so a download that is cut short is no error.
const isLoaded = await load({ module_or_path: "beeuni.wasm" }).then(
  () => true,
  (cause) => console.warn("Beeuni is running without its WASM:", cause),
);
if (isLoaded) {
  wasm.hydrate();
  for (const island of document.querySelectorAll("leptos-island")) {
    Reflect.get(wasm, island.getAttribute("data-component") ?? "")(island);
  }
}

// A dialog and a tab are each a new page. The focus goes into the dialog, and afterwards back to its control.
const CONTROLS = "main a, main button";
const dialog = document.querySelector("dialog");
const wanted = dialog
  ? (dialog.querySelector("[autofocus]") ??
    dialog.querySelector("[type=radio]:checked") ??
    dialog.querySelector("[data-closes]"))
  : Array.from(document.querySelectorAll(CONTROLS)).find(
      (control) => control.textContent === sessionStorage.getItem("opener"),
    );
if (wanted instanceof HTMLElement && document.activeElement === document.body)
  wanted.focus({ preventScroll: location.search.includes("done=") });
if (!dialog) {
  sessionStorage.removeItem("opener");
  addEventListener("click", ({ target, detail }) => {
    const isByKeyboard = detail === 0;
    const control = isByKeyboard && target instanceof Element && target.closest(CONTROLS);
    if (control) sessionStorage.setItem("opener", control.textContent);
  });
}
