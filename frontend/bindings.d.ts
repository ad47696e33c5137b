/** What wasm-bindgen generates. It also exports one function for each island, under the island's name. */
declare module "bindings.js" {
  export default function load(options: { module_or_path: string }): Promise<unknown>;
  export function hydrate(): void;
}
