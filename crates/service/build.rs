fn main() {
    // The migrations are embedded by a macro, which doesn't notice a new file by itself.
    println!("cargo::rerun-if-changed=../../migrations");
}
