import load, * as wasm from "bindings.js";

// An address's `#fragment` reaches no server, so this tab keeps it while its person signs in.
const afterwards = new URLSearchParams(location.search).get("next");
if (afterwards && location.hash) sessionStorage.setItem(afterwards, location.hash);
const here = location.pathname + location.search;
const kept = sessionStorage.getItem(here);
sessionStorage.removeItem(here);
if (kept) location.replace(kept);
const onward = document.querySelector("a[data-onward]");
if (onward && location.hash) location.replace(onward.getAttribute("href") + location.hash);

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
