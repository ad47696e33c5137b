//! The WASM entry point. `boot.js` calls it, then each island that the page holds.
#![cfg(target_arch = "wasm32")]

use app as _;

#[wasm_bindgen::prelude::wasm_bindgen]
pub fn hydrate() {
    console_error_panic_hook::set_once();
    leptos::mount::hydrate_islands();
}
