//! The two calls that etcd-client's build script makes, served by protox so that the build needs
//! no `protoc`. tonic-build 0.13 is the last to take a descriptor set without the crate replaced here.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

/// Generates gRPC code from `.proto` files.
pub struct Builder(tonic_build::Builder);

/// A builder whose generated code suits tonic 0.14.
pub fn configure() -> Builder {
    Builder(tonic_build::configure().codec_path("tonic_prost::ProstCodec"))
}

impl Builder {
    /// Whether to generate servers as well as clients.
    pub fn build_server(self, enable: bool) -> Self {
        Self(self.0.build_server(enable))
    }

    /// Writes the generated code to `OUT_DIR`.
    pub fn compile_protos(self, protos: &[&str], includes: &[&str]) -> Result<(), Box<dyn Error>> {
        let mut compiler = protox::Compiler::new(includes)?;
        compiler.include_imports(true).include_source_info(true).open_files(protos)?;
        // Through a file, since the two crates use different versions of prost.
        let descriptors = Path::new(&env::var("OUT_DIR")?).join("descriptors.bin");
        fs::write(&descriptors, compiler.encode_file_descriptor_set())?;
        Ok(self.0.file_descriptor_set_path(descriptors).skip_protoc_run().compile_protos(protos, includes)?)
    }
}
