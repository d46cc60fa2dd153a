//! Leaves Python's symbols to the interpreter on macOS too, where the linker must be told.

fn main() {
    pyo3_build_config::add_extension_module_link_args();
}
