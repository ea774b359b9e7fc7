//! The Neovim plugin and the hooks for test runners are built into the program as folders, which cargo does not watch by itself.

fn main() {
    println!("cargo::rerun-if-changed=editors/nvim");
    println!("cargo::rerun-if-changed=src/testing/hooks");
}
