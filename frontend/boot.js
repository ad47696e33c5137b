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
