//! The catalogue is built into the binary, so a change to it must rebuild the binary.

fn main() {
    println!("cargo::rerun-if-changed=../scenarios");
    println!("cargo::rerun-if-changed=../clusters");
}
