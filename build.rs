//! The Neovim plugin is built into the program as a folder, which cargo does not watch by itself.

fn main() {
    println!("cargo::rerun-if-changed=editors/nvim");
}
